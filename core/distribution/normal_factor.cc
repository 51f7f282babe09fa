// A normal factor of several inputs.
#include "core/base/status.h"
#include "core/distribution/factors.h"
#include "core/distribution/normal_rows.h"
#include "core/numeric/multinormal.h"
#include "core/numeric/normal.h"

namespace leadline {
namespace {

class NormalFactor final : public Factor {
 public:
  NormalFactor(Vector means, Vector deviations, Cholesky correlation)
      : means_(std::move(means)),
        deviations_(std::move(deviations)),
        standard_(std::move(correlation)),
        precision_(standard_.covariance().Inverse()),
        log_deviations_(deviations_.array().log()) {}

  void AddLogDensities(const FactorInputs& inputs, Index begin,
                       Eigen::Ref<Vector> sums) const override {
    Matrix rows(sums.size(), means_.size());
    Standardise(inputs, begin, means_, deviations_, rows);
    // The density of what is known is that of the filled row, over that of the filling given it.
    FillGaps(inputs, rows, precision_,
             [&](const auto& gaps, const auto& alike, const Cholesky& factor) {
               sums(alike).array() -= gaps.size() * LogNormalDensity(0) -
                                      log_deviations_(gaps).sum() + factor.LogDeterminant() / 2;
             });
    standard_.AddLogDensities(rows, sums);
    sums.array() -= log_deviations_.sum();
  }

  absl::Status Draw(Random& random, MatrixView out) const override {
    for (auto row : out.rowwise()) {
      row = means_ + deviations_.cwiseProduct(standard_.Draw(random));
    }
    return absl::OkStatus();
  }

 private:
  Vector means_;
  Vector deviations_;
  Multinormal standard_;
  Matrix precision_;
  Vector log_deviations_;
};

}  // namespace

LoadedFactor LoadNormal(const state::DistributionFactor::JointNormal& state, Index inputs) {
  const auto means = Vector::Map(state.means().data(), state.means_size());
  const auto deviations = Vector::Map(state.deviations().data(), state.deviations_size());
  if (inputs > kMostJointInputs || means.size() != inputs || deviations.size() != inputs ||
      state.correlations_size() != inputs * inputs || !means.allFinite() ||
      !deviations.allFinite() || (deviations.array() <= 0).any()) {
    return DamagedFactor();
  }
  ASSIGN_OR_RETURN(Cholesky correlation,
                   Cholesky::Of(Matrix::Map(state.correlations().data(), inputs, inputs)));
  return std::make_unique<NormalFactor>(means, deviations, std::move(correlation));
}

}  // namespace leadline
