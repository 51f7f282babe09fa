#include "core/generative/code_prior.h"

#include <algorithm>
#include <cmath>

#include "core/base/parallel.h"
#include "core/base/status.h"
#include "core/numeric/draw_index.h"
#include "core/numeric/softmax.h"

namespace leadline::generative {
namespace {

using Eigen::ArrayXd;
using Eigen::ArrayXXd;

constexpr int kPasses = 20;
constexpr double kLeastVariance = 1e-8;

}  // namespace

absl::StatusOr<state::CodeMixture> FitCodeMixture(const ArrayXXd& means, const ArrayXXd& variances,
                                                  const Context& context) {
  const Index rows = means.cols();
  const Index count = std::clamp<Index>(rows / kRowsPerNormal, 1, kMostNormals);
  ArrayXd shares = ArrayXd::Constant(count, 1.0 / count);
  ArrayXXd centres = rows > 0 ? ArrayXXd(means.leftCols(count)) : ArrayXXd::Zero(means.rows(), 1);
  ArrayXXd spreads = ArrayXXd::Constant(means.rows(), count, rows > 0 ? 0.1 : 1);
  Matrix memberships(rows, count);
  for (int pass = 0; pass < kPasses && rows > 0; ++pass) {
    RETURN_IF_ERROR(context.Check());
    ParallelFor(count, [&](Index k) {
      const ArrayXd precisions = spreads.col(k).inverse();
      const double height = std::log(shares[k]) + precisions.log().sum() / 2;
      for (Index row = 0; row < rows; ++row) {
        const auto squares = (means.col(row) - centres.col(k)).square() + variances.col(row);
        memberships(row, k) = height - (squares * precisions).sum() / 2;
      }
    });
    Softmax(memberships);
    ParallelFor(count, [&](Index k) {
      // A normal that has lost all its rows stays where it is, with next to no share.
      constexpr double kNone = 1e-12;
      double total = kNone;
      ArrayXd shift = ArrayXd::Zero(means.rows());
      ArrayXd squares = kNone * spreads.col(k);
      for (Index row = 0; row < rows; ++row) {
        if (const double weight = memberships(row, k); weight > kNone) {
          const auto offset = means.col(row) - centres.col(k);
          total += weight;
          shift += weight * offset;
          squares += weight * (offset.square() + variances.col(row));
        }
      }
      shares[k] = total / rows;
      centres.col(k) += shift / total;
      spreads.col(k) = (squares / total - (shift / total).square()).max(kLeastVariance);
    });
  }
  state::CodeMixture state;
  state.mutable_shares()->Add(shares.begin(), shares.end());
  state.mutable_means()->Add(centres.data(), centres.data() + centres.size());
  spreads = spreads.sqrt();
  state.mutable_deviations()->Add(spreads.data(), spreads.data() + spreads.size());
  return state;
}

absl::Status CodePrior::Check(const state::CodeMixture& state, Index components) {
  const Index count = state.shares_size();
  const bool sound = count >= 1 && count <= kMostNormals &&
                     state.means_size() == count * components &&
                     state.deviations_size() == count * components;
  return sound ? absl::OkStatus() : absl::DataLossError("its prior does not fit its codes");
}

void CodePrior::Draw(Random& random, std::span<float> code) const {
  const Index first =
      code.size() * DrawIndex(ArrayXd::Map(state_.shares().data(), state_.shares_size()), random);
  for (size_t j = 0; j < code.size(); ++j) {
    code[j] = state_.means(first + j) + state_.deviations(first + j) * random.Normal();
  }
}

ArrayXd CodePrior::LogDensities(const ArrayXXd& codes) const {
  const Index size = codes.rows();
  Matrix logs(codes.cols(), state_.shares_size());
  for (Index k = 0; k < logs.cols(); ++k) {
    const auto centre = ArrayXd::Map(state_.means().data() + k * size, size);
    const ArrayXd scales = ArrayXd::Map(state_.deviations().data() + k * size, size).inverse();
    const double height = std::log(state_.shares(k)) + scales.log().sum();
    for (Index i = 0; i < codes.cols(); ++i) {
      logs(i, k) = height - ((codes.col(i) - centre) * scales).square().sum() / 2;
    }
  }
  return Softmax(logs);
}

}  // namespace leadline::generative
