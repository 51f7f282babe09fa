#include "core/tree/booster.h"

#include <algorithm>
#include <cmath>

#include "core/base/status.h"

namespace leadline::tree {

Booster::Booster(const BoostingPlan& plan, std::vector<int32_t> held_out, const Random& random)
    : plan_(plan),
      set_(*plan.bins->set),
      held_out_(std::move(held_out)),
      random_(random),
      grower_(*plan.bins, plan.limits),
      standing_{Eigen::ArrayXd::Map(set_.weights.data(), set_.rows()),
                Eigen::ArrayXd::Zero(set_.rows()), Matrix(set_.rows(), plan.loss.outputs())} {
  for (const int32_t row : held_out_) {
    std::swap(standing_.training_weights[row], standing_.held_out_weights[row]);
  }
  for (int32_t row = 0; row < set_.rows(); ++row) {
    if (standing_.training_weights[row] > 0) {
      training_.push_back(row);
    }
  }
  for (int output = 0; output < plan.loss.outputs(); ++output) {
    starts_.push_back(plan.loss.Start(set_, training_, output));
    standing_.scores.col(output).setConstant(starts_.back());
  }
  plan.loss.Update(set_, standing_);
}

size_t Booster::DrawRows() {
  const size_t size = training_.size();
  const size_t drawn = std::max<size_t>(std::llround(plan_.row_share * size), 1);
  rows_ = training_;
  if (drawn < size) {
    // Each row is taken with the chance that leaves every sample equally likely.
    size_t taken = 0;
    for (size_t i = 0; i < size; ++i) {
      const bool take = random_.Uniform() * (size - i) < drawn - taken;
      rows_[take ? taken : drawn + i - taken] = training_[i];
      taken += take ? 1 : 0;
    }
  }
  rows_.insert(rows_.end(), held_out_.begin(), held_out_.end());
  return drawn;
}

void Booster::TakeStep(int output, Nodes& nodes) {
  double* scores = standing_.scores.col(output).data();
  const auto step = [&](Index at) {
    Node& leaf = nodes[at];
    const auto rows = std::span(rows_).subspan(leaf.begin, leaf.rows());
    const double value = plan_.learning_rate * plan_.loss.Step(set_, standing_, rows, leaf.value);
    leaf.value = value;
    leaf.weight = set_.weighted ? 0 : rows.size();
    for (size_t i = 0; i < rows.size() && set_.weighted; ++i) {
      leaf.weight += set_.weights[rows[i]];
    }
    for (const std::span<const int32_t> list :
         {std::span<const int32_t>(rows), grower_.OthersAt(at)}) {
      for (const int32_t row : list) {
        scores[row] += value;
      }
    }
  };
  // Children come after their parents. The leaves' rows are interleaved, so threads that shared
  // them out would only fight over the scores' cache lines.
  for (Index at = std::ssize(nodes) - 1; at >= 0; --at) {
    if (nodes[at].is_leaf()) {
      step(at);
    } else {
      nodes[at].weight = nodes[nodes[at].left].weight + nodes[nodes[at].left + 1].weight;
    }
  }
}

absl::StatusOr<std::vector<Nodes>> Booster::Round(const Context& context) {
  std::vector<Nodes> trees(plan_.loss.outputs());
  for (int output = 0; output < trees.size(); ++output) {
    const size_t drawn = DrawRows();
    ASSIGN_OR_RETURN(
        trees[output],
        grower_.Grow(standing_.slopes.col(output).data(), standing_.curvatures.col(output).data(),
                     std::span(rows_).first(drawn), std::span(rows_).subspan(drawn), random_,
                     context));
    TakeStep(output, trees[output]);
  }
  plan_.loss.Update(set_, standing_);
  return trees;
}

}  // namespace leadline::tree
