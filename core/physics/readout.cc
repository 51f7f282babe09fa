#include "core/physics/readout.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "core/base/parallel.h"
#include "core/base/status.h"

namespace leadline::physics {

Readout::Readout(std::span<const Expr> outputs) : program_(outputs) {
  const std::vector<Node>& nodes = program_.nodes();
  std::map<Site, std::vector<Reading>> by_site;
  for (int place = 0; place < static_cast<int>(nodes.size()); ++place) {
    if (nodes[place].op == Op::kNetwork) {
      by_site[nodes[place].site].push_back({place, nodes[place].index, 0, leaves_++});
    }
  }
  for (auto& [site, readings] : by_site) {
    std::vector<Orders> wanted(readings.size());
    std::ranges::transform(readings, wanted.begin(),
                           [&](const Reading& reading) { return nodes[reading.place].orders; });
    Jets jets(wanted);
    for (Reading& reading : readings) {
      reading.channel = jets.Find(nodes[reading.place].orders);
    }
    visits_.push_back({site, std::move(jets), std::move(readings)});
  }
}

Readout Readout::WithGradient(Expr output, int unknowns) {
  std::vector<Expr> outputs = {output};
  for (const Expr leaf : LeavesOf(output, Op::kNetwork)) {
    outputs.push_back(Partial(output, leaf));
  }
  for (int k = 0; k < unknowns; ++k) {
    outputs.push_back(Partial(output, output.graph->Leaf({.op = Op::kParameter, .index = k})));
  }
  Readout readout(outputs);
  readout.unknowns_ = unknowns;
  return readout;
}

int64_t Readout::WorkspaceBytes(const Network& network) const {
  auto bytes = static_cast<int64_t>(program_.nodes().size() * kBlock * sizeof(double));
  for (const Visit& visit : visits_) {
    bytes += network.PassBytes(visit.jets.size(), kBlock);
  }
  return bytes;
}

template <typename T>
const double* Readout::Forward(const ScaledNetwork& scaled, const T* weights,
                               const double* parameters, const Points& points, Index begin,
                               Index count, Workspace<T>& work) const {
  if (const auto size = static_cast<Index>(program_.nodes().size()); work.registers.cols() < size) {
    work.registers.setZero(kBlock, size);
  }
  work.passes.resize(std::max(work.passes.size(), visits_.size()));
  for (size_t i = 0; i < visits_.size(); ++i) {
    const Visit& visit = visits_[i];
    Eigen::Matrix<double, kBlock, kMostVariables> inputs;
    for (int v = 0; v < scaled.network.variables; ++v) {
      const double slope = 2 / (scaled.high[v] - scaled.low[v]);
      for (Index p = 0; p < count; ++p) {
        const double at = visit.site[v] == kFree ? points.coordinates(begin + p, v) : visit.site[v];
        inputs(p, v) = (at - scaled.low[v]) * slope - 1;
      }
    }
    JetPass<T>& pass = work.passes[i];
    pass.Forward(scaled.network, visit.jets, weights,
                 inputs.topLeftCorner(count, scaled.network.variables));
    for (const Reading& reading : visit.readings) {
      std::copy_n(pass.output(reading.field, reading.channel), count,
                  work.registers.col(reading.place).data());
    }
  }
  program_.Run(points, begin, count, parameters, work.registers);
  return work.registers.col(program_.outputs()[0]).data();
}

absl::StatusOr<Matrix> Readout::Values(const ScaledNetwork& scaled, const Vector& x,
                                       const ConstMatrixView& coordinates,
                                       const Context& context) const {
  constexpr Index kPerTask = 16 * kBlock;
  const std::vector<int>& outputs = program_.outputs();
  Matrix values(coordinates.rows(), outputs.size());
  ParallelBlocks(values.rows(), kPerTask, [&](Index first, Index size) {
    if (!context.Check().ok()) {
      return;
    }
    const Points points = program_.Prepare(coordinates.middleRows(first, size));
    Workspace<double> work;
    for (Index begin = 0; begin < size; begin += kBlock) {
      const Index count = std::min(kBlock, size - begin);
      Forward(scaled, x.data(), x.data() + scaled.network.size(), points, begin, count, work);
      for (Index k = 0; k < values.cols(); ++k) {
        std::copy_n(work.registers.col(outputs[k]).data(), count, &values(first + begin, k));
      }
    }
  });
  RETURN_IF_ERROR(context.Check());
  return values;
}

template <typename T>
void Readout::Backward(std::span<const double> factors, Workspace<T>& work, T* gradient) const {
  for (size_t i = 0; i < visits_.size(); ++i) {
    JetPass<T>& pass = work.passes[i];
    pass.ClearOutputs();
    for (const Reading& reading : visits_[i].readings) {
      const double* partial = work.registers.col(program_.outputs()[1 + reading.leaf]).data();
      std::transform(factors.begin(), factors.end(), partial,
                     pass.output(reading.field, reading.channel), std::multiplies());
    }
    pass.Backward(gradient);
  }
}

const double* Readout::PartialBy(int unknown, const Registers& registers) const {
  return registers.col(program_.outputs()[1 + leaves_ + unknown]).data();
}

template <typename T>
void Readout::AddGradient(const Network& network, std::span<const double> factors,
                          Workspace<T>& work, T* gradient) const {
  Backward(factors, work, gradient);
  for (int k = 0; k < unknowns_; ++k) {
    gradient[network.size() + k] +=
        std::inner_product(factors.begin(), factors.end(), PartialBy(k, work.registers), 0.0);
  }
}

void Readout::AddGradients(const Network& network, std::span<const double> factors,
                           Workspace<double>& work, MatrixView gradients) const {
  Backward<double>(factors, work, nullptr);
  for (Index p = 0; p < gradients.cols(); ++p) {
    for (size_t i = 0; i < visits_.size(); ++i) {
      work.passes[i].AddPointGradient(p, gradients.col(p).data());
    }
    for (int k = 0; k < unknowns_; ++k) {
      gradients(network.size() + k, p) += factors[p] * PartialBy(k, work.registers)[p];
    }
  }
}

template const double* Readout::Forward(const ScaledNetwork&, const float*, const double*,
                                        const Points&, Index, Index, Workspace<float>&) const;
template const double* Readout::Forward(const ScaledNetwork&, const double*, const double*,
                                        const Points&, Index, Index, Workspace<double>&) const;
template void Readout::AddGradient(const Network&, std::span<const double>, Workspace<float>&,
                                   float*) const;
template void Readout::AddGradient(const Network&, std::span<const double>, Workspace<double>&,
                                   double*) const;

}  // namespace leadline::physics
