// How an Ensemble is made from saved trees, and what is checked on the way.
#include <cmath>
#include <functional>

#include "core/base/huge_pages.h"
#include "core/base/status.h"
#include "core/tree/ensemble.h"
#include "core/tree/training_set.h"

namespace leadline::tree {
namespace {

absl::Status Damaged(const char* part) {
  return InvalidArgument("a tree's %s are not valid", part);
}

// The next `count` of `all`, which must be indexes below `end`. Empty if they are not.
std::span<const int32_t> TakeIndexes(std::span<const int32_t>& all, double count, int32_t end) {
  if (count < 1 || count > all.size()) {
    return {};
  }
  const std::span<const int32_t> taken = all.first(count);
  all = all.subspan(taken.size());
  const auto [lowest, highest] = std::ranges::minmax(taken);
  return lowest >= 0 && highest < end ? taken : std::span<const int32_t>();
}

bool HasValidNumbers(const state::Tree& tree) {
  const int size = tree.tests_size();
  if (size == 0 || tree.numbers_size() != size || tree.weights_size() != size ||
      tree.shares_size() != tree.classes_size()) {
    return false;
  }
  const auto weights = Eigen::ArrayXf::Map(tree.weights().data(), size);
  const auto shares = Eigen::ArrayXd::Map(tree.shares().data(), tree.shares_size());
  return Vector::Map(tree.numbers().data(), size).allFinite() && weights.allFinite() &&
         (weights > 0).all() && (shares >= 0 && shares <= 1 + 1e-9).all();
}

}  // namespace

absl::StatusOr<Ensemble> Ensemble::Of(const state::Trees& state) {
  RETURN_IF_ERROR(CountInputs(state.inputs()).status());
  std::vector<const v1::ColumnSchema*> inputs;
  for (const int32_t column : ColumnsOfInputs(state.inputs())) {
    inputs.push_back(&state.inputs(column));
  }
  Ensemble ensemble;
  const int classes = state.target().levels_size();
  ensemble.class_leaves_ = classes > 0 && state.starts().empty();
  ensemble.outputs_ = ensemble.class_leaves_ ? classes : std::max(state.starts_size(), 1);
  int64_t nodes = 0;
  int64_t shares = 0;
  int64_t small_leaves = 0;
  for (const state::Tree& tree : state.trees()) {
    nodes += tree.tests_size();
    shares += tree.shares_size();
    small_leaves += tree.tests_size() <= kSmallTree ? tree.tests_size() / 2 + 1 : 0;
  }
  if (nodes > kMostNodes) {
    return InvalidArgument("it has %d nodes, and the limit is %d", nodes, kMostNodes);
  }
  ReserveHugePages(ensemble.steps_, nodes);
  ReserveHugePages(ensemble.shares_, shares);
  ensemble.gates_.reserve(small_leaves);
  ensemble.leaves_.reserve(small_leaves);
  std::vector<uint32_t> lines(inputs.size());
  for (const state::Tree& tree : state.trees()) {
    RETURN_IF_ERROR(ensemble.Add(tree, inputs, lines));
    ensemble.AddGates();
  }
  return ensemble;
}

absl::Status Ensemble::Add(const state::Tree& tree,
                           const std::vector<const v1::ColumnSchema*>& inputs,
                           std::vector<uint32_t>& lines) {
  if (!HasValidNumbers(tree) || tree.output() < 0 || tree.output() >= outputs_) {
    return Damaged("numbers");
  }
  Root root{.step = static_cast<uint32_t>(steps_.size()), .depth = 0, .output = tree.output()};
  std::span<const int32_t> categories(tree.categories().data(), tree.categories_size());
  std::span<const int32_t> classes(tree.classes().data(), tree.classes_size());
  const double* share = tree.shares().data();
  uint32_t next_child = 1;
  uint32_t level_end = 1;
  for (uint32_t at = 0; at < tree.tests_size(); ++at) {
    if (at == level_end) {
      ++root.depth;
      level_end = next_child;
    }
    const int32_t input = tree.tests(at) / 2;
    if (at >= next_child || root.depth > kMostDepth || input >= std::ssize(inputs)) {
      return Damaged("nodes");
    }
    Step& step = steps_.emplace_back(Step{tree.numbers(at), 0, root.step + at});
    if (tree.tests(at) < 0) {
      if (class_leaves_) {
        const auto own = TakeIndexes(classes, step.number, outputs_);
        if (own.empty()) {
          return Damaged("classes");
        }
        step.number = std::bit_cast<double>(Range(shares_.size(), own.size()));
        for (const int32_t label : own) {
          shares_.push_back({label, *share++});
        }
      }
      continue;
    }
    step.left = root.step + next_child;
    next_child += 2;
    if (lines[input] == 0) {
      used_.push_back(input);
      lines[input] = used_.size() * kLanes;
    }
    const v1::ColumnSchema& schema = *inputs[input];
    if (schema.type() != v1::COLUMN_TYPE_TEXT) {
      step.test = lines[input] + (tree.tests(at) % 2 == 1 ? kGapsRight : kGapsLeft);
      continue;
    }
    const auto own = TakeIndexes(categories, step.number, schema.levels_size() + 1);
    if (own.empty() || !std::ranges::is_sorted(own)) {
      return Damaged("categories");
    }
    if (FitsMask(schema)) {
      uint64_t mask = 0;
      for (const int32_t category : own) {
        mask |= uint64_t{1} << category;
      }
      step = {std::bit_cast<double>(mask), lines[input] + kCategoryMask, step.left};
    } else {
      step = {std::bit_cast<double>(Range(categories_.size(), own.size())),
              lines[input] + kCategoryList, step.left};
      categories_.insert(categories_.end(), own.begin(), own.end());
    }
  }
  roots_.push_back(root);
  return next_child == tree.tests_size() ? absl::OkStatus() : Damaged("nodes");
}

}  // namespace leadline::tree
