#include "core/physics/residuals.h"

#include <algorithm>

#include "core/base/parallel.h"
#include "core/numeric/gram.h"

namespace leadline::physics {

WeightedResiduals::WeightedResiduals(const ScaledNetwork& scaled, const Context& context,
                                     std::vector<Batch> batches)
    : scaled_(scaled), context_(context), batches_(std::move(batches)) {
  Index rows = 0;
  for (const Batch& batch : batches_) {
    for (Index begin = 0; begin < batch.points.size(); begin += kBlock) {
      blocks_.push_back({&batch, begin, std::min(kBlock, batch.points.size() - begin), rows});
      rows += blocks_.back().count;
    }
  }
  residuals_.setZero(rows);
}

template <typename T>
void WeightedResiduals::Sweep(const Vector& x, const Vector* v, Vector* gradient) {
  constexpr Index kLeastBlocksInLane = 4;
  constexpr Index kBlocksBetweenChecks = 64;
  const Index blocks = std::ssize(blocks_);
  const Index count = std::clamp<Index>(blocks / kLeastBlocksInLane, 1, kMostLanes);
  auto& lanes = std::get<std::vector<Lane<T>>>(lanes_);
  lanes.resize(count);
  const Eigen::Ref<const Eigen::VectorX<T>> weights(x.cast<T>());
  const Network& network = scaled_.network;
  ParallelFor(count, [&](Index l) {
    const autodiff::FlushSubnormals flush;
    Lane<T>& lane = lanes[l];
    lane.gradient.setZero(x.size());
    std::array<double, kBlock> factors;
    for (Index b = l; b < blocks; b += count) {
      if ((b / count + 1) % kBlocksBetweenChecks == 0 && !context_.Check().ok()) {
        return;
      }
      const auto& [batch, begin, size, row] = blocks_[b];
      const double* values =
          batch->readout->Forward(scaled_, weights.data(), x.data() + network.size(), batch->points,
                                  begin, size, lane.work);
      for (Index p = 0; p < size; ++p) {
        const double weight = batch->weights[begin + p];
        residuals_[row + p] = weight * values[p];
        factors[p] = weight * (v == nullptr ? residuals_ : *v)[row + p];
      }
      if (gradient != nullptr) {
        batch->readout->AddGradient(network, std::span(factors).first(size), lane.work,
                                    lane.gradient.data());
      }
    }
  });
  if (gradient != nullptr) {
    gradient->setZero(x.size());
    for (const Lane<T>& lane : lanes) {
      *gradient += lane.gradient.template cast<double>();
    }
  }
}

template <typename T>
double WeightedResiduals::Gradient(const Vector& x, Vector& gradient) {
  Sweep<T>(x, nullptr, &gradient);
  return residuals_.squaredNorm();
}

template double WeightedResiduals::Gradient<float>(const Vector&, Vector&);
template double WeightedResiduals::Gradient<double>(const Vector&, Vector&);

Vector WeightedResiduals::Residuals(const Vector& x) {
  Sweep<double>(x, nullptr, nullptr);
  return residuals_;
}

Vector WeightedResiduals::Pull(const Vector& x, const Vector& v) {
  Vector pulled;
  Sweep<double>(x, &v, &pulled);
  return pulled;
}

absl::StatusOr<Matrix> WeightedResiduals::Gram(const Vector& x) {
  const Network& network = scaled_.network;
  const auto fill = [&](Index first, MatrixView rows, const MatrixView& /*sum*/) {
    Workspace<double> work;
    Matrix gradients(x.size() + 1, kBlock);
    for (Index done = 0; done < rows.rows();) {
      const Block& block = *--std::ranges::upper_bound(blocks_, first + done, {}, &Block::row);
      const Index skipped = first + done - block.row;
      const Index size = std::min(block.count - skipped, rows.rows() - done);
      const Batch& batch = *block.batch;
      const double* weights = &batch.weights[block.begin + skipped];
      const double* values =
          batch.readout->Forward(scaled_, x.data(), x.data() + network.size(), batch.points,
                                 block.begin + skipped, size, work);
      auto columns = gradients.leftCols(size);
      columns.setZero();
      for (Index p = 0; p < size; ++p) {
        columns(x.size(), p) = weights[p] * values[p];
      }
      batch.readout->AddGradients(network, {weights, weights + size}, work, columns);
      rows.middleRows(done, size) = columns.transpose();
      done += size;
    }
  };
  return StreamedGram(residuals_.size(), x.size() + 1, context_, fill);
}

}  // namespace leadline::physics
