#include "core/tree/cart.h"

#include <algorithm>
#include <numeric>

#include "core/base/parallel.h"
#include "core/base/status.h"
#include "core/tree/sorted_inputs.h"

namespace leadline::tree {
namespace {

// A node with more rows times inputs than this shares its inputs among threads. Below it, each
// thread takes whole subtrees.
constexpr int64_t kLargeNode = 100'000;
// In rows searched: some milliseconds.
constexpr int64_t kWorkBetweenChecks = 1 << 20;

class Grower {
 public:
  // Given `sorted`, it tries every input. Otherwise it tries that many at random.
  Grower(const RankedSet& data, const CartLimits& limits, std::span<Item> items,
         const Context& context, SortedInputs* sorted, Random* random = nullptr, int tried = 0)
      : data_(data),
        limits_(limits),
        items_(items),
        context_(context),
        sorted_(sorted),
        random_(random),
        tried_(tried),
        search_(data, limits.min_leaf_rows),
        inputs_(data.set->inputs()),
        labels_(data.set->classes, -1) {
    std::iota(inputs_.begin(), inputs_.end(), 0);
  }

  // Grows from the root, depth first. Given `small`, it lists there the nodes that are not large,
  // and leaves them alone.
  absl::Status Grow(Nodes& nodes, std::vector<int32_t>* small = nullptr) {
    std::vector<int32_t> pending = {0};
    while (!pending.empty()) {
      const int32_t index = pending.back();
      pending.pop_back();
      Node& node = nodes[index];
      if (small != nullptr && node.rows() * std::ssize(inputs_) <= kLargeNode) {
        small->push_back(index);
        continue;
      }
      const std::span<Item> items = items_.subspan(node.begin, node.rows());
      if (!Summarise(items, node) || node.depth >= limits_.max_depth ||
          node.rows() / 2 < limits_.min_leaf_rows) {
        continue;
      }
      Split split;
      RETURN_IF_ERROR(small != nullptr ? SearchOnThreads(node, split) : Search(node, split));
      if (split.found()) {
        const int32_t left = Partition(items, split, node);
        if (sorted_ != nullptr && node.depth + 1 < limits_.max_depth) {
          sorted_->Partition(node, std::span(moves_).first(items.size()), left);
        }
        AddChildren(nodes, index, node.begin + left);
        pending.push_back(nodes[index].left + 1);
        pending.push_back(nodes[index].left);
      }
    }
    return absl::OkStatus();
  }

 private:
  // Fills in the tally, and the node's weight and value. Returns whether its targets differ.
  bool Summarise(std::span<Item> items, Node& node) {
    const double first = items[0].target;
    double weight = 0;
    double excess = 0;
    bool mixed = false;
    for (const Item& item : items) {
      weight += item.weight;
      excess += item.weight * (item.target - first);
      mixed |= item.target != first;
    }
    node.weight = tally_.weight = weight;
    node.value = tally_.mean = first + excess / weight;
    if (data_.set->classes == 2 && data_.impurity == Impurity::kGini) {
      // A tie goes to the first class, whatever the rounding.
      node.value = tally_.mean > 0.5 + 1e-12 ? 1 : 0;
    } else if (data_.set->classes > 0 && mixed) {
      node.value = TallyClasses(items);
    }
    return mixed;
  }

  // Numbers the classes that are there from 0, and returns the heaviest.
  int TallyClasses(std::span<Item> items) {
    tally_.classes.clear();
    present_.clear();
    for (Item& item : items) {
      const auto target = static_cast<int>(item.target);
      if (labels_[target] < 0) {
        labels_[target] = present_.size();
        present_.push_back(target);
        tally_.classes.push_back(0);
      }
      item.label = labels_[target];
      tally_.classes[item.label] += item.weight;
    }
    const int heaviest = std::ranges::min(present_, {}, [&](int target) {
      return std::pair(-tally_.classes[labels_[target]], target);
    });
    for (const int target : present_) {
      labels_[target] = -1;
    }
    return heaviest;
  }

  void Improve(SplitSearch& search, const Node& node, int input, Split& best) const {
    search.Improve(items_.subspan(node.begin, node.rows()), tally_, input,
                   sorted_ != nullptr ? sorted_->At(node, input) : std::span<Keyed>(), best);
  }

  absl::Status Search(const Node& node, Split& best) {
    for (int i = 0; i < inputs_.size(); ++i) {
      if (random_ != nullptr) {
        if (i >= tried_ && best.found()) {
          break;
        }
        std::swap(inputs_[i], inputs_[i + random_->Below(inputs_.size() - i)]);
      }
      Improve(search_, node, inputs_[i], best);
      work_ += node.rows();
      if (work_ > kWorkBetweenChecks) {
        work_ = 0;
        RETURN_IF_ERROR(context_.Check());
      }
    }
    return absl::OkStatus();
  }

  absl::Status SearchOnThreads(const Node& node, Split& best) const {
    constexpr int kMostTasks = 16;
    std::vector<Split> splits(std::min<size_t>(inputs_.size(), kMostTasks));
    ParallelFor(splits.size(), [&](Index task) {
      SplitSearch search(data_, limits_.min_leaf_rows);
      for (size_t i = task; i < inputs_.size() && context_.Check().ok(); i += splits.size()) {
        Improve(search, node, i, splits[task]);
      }
    });
    for (const Split& split : splits) {
      best = split.Beats(best) ? split : best;
    }
    return context_.Check();
  }

  // Moves the items that go left to the front, in order, and returns how many they are.
  template <typename GoesRight>
  int32_t MoveApart(std::span<Item> items, GoesRight goes_right) {
    spare_.resize(std::max(spare_.size(), items.size()));
    moves_.resize(spare_.size());
    size_t left = 0;
    size_t right = 0;
    for (const Item item : items) {
      // Writing to both sides spares a branch that cannot be predicted.
      const size_t side = goes_right(item) ? 1 : 0;
      items[left] = spare_[right] = item;
      moves_[left + right] = 2 * (left + side * (right - left)) + side;
      left += 1 - side;
      right += side;
    }
    std::copy_n(spare_.begin(), right, items.begin() + left);
    return left;
  }

  // Writes the split into the node, and returns how many items go left.
  int32_t Partition(std::span<Item> items, const Split& split, Node& node) {
    node.input = split.input;
    node.gain = split.gain;
    const uint32_t* ranks = data_.ranks[split.input].data();
    if (split.right.any()) {
      node.categories = data_.set->groups[split.input].Categories(split.right);
      return MoveApart(items, [&](const Item& item) { return split.right[ranks[item.row]]; });
    }
    // Adding 1 wraps a gap's rank round to the left.
    const uint32_t wrap = split.gaps_right ? 0 : 1;
    const int32_t left =
        MoveApart(items, [&, highest = split.highest_left + wrap](const Item& item) {
          return ranks[item.row] + wrap > highest;
        });
    Keyed below = 0;
    Keyed above = WithKey(RankedSet::kGap, 0);
    double left_weight = 0;
    for (const Item& item : items.first(left)) {
      below = std::max(below, WithKey(ranks[item.row] + 1, item.row));
      left_weight += item.weight;
    }
    for (const Item& item : items.subspan(left)) {
      above = std::min(above, WithKey(ranks[item.row], item.row));
    }
    const InputValues& values = data_.set->input(split.input);
    node.threshold = KeyOf(above) == RankedSet::kGap ? kLargestFinite
                                                     : Between(values.number(PositionOf(below)),
                                                               values.number(PositionOf(above)));
    node.gaps_right = split.saw_gaps ? split.gaps_right : 2 * left_weight <= node.weight;
    return left;
  }

  const RankedSet& data_;
  CartLimits limits_;
  std::span<Item> items_;
  const Context& context_;
  SortedInputs* sorted_;
  Random* random_;
  int tried_;
  SplitSearch search_;
  std::vector<int32_t> inputs_;
  Tally tally_;
  // For each class, its index in the tally while that is being made, and else -1.
  std::vector<int32_t> labels_;
  std::vector<int32_t> present_;
  std::vector<Item> spare_;
  // Those of the last split, as SortedInputs takes them.
  std::vector<uint32_t> moves_;
  int64_t work_ = 0;
};

// Puts a subtree in the place of the leaf that it grew from.
void Graft(Nodes subtree, int32_t leaf, Nodes& nodes) {
  for (Node& node : subtree) {
    node.left += node.is_leaf() ? 0 : nodes.size() - 1;
  }
  nodes[leaf] = std::move(subtree[0]);
  std::move(subtree.begin() + 1, subtree.end(), std::back_inserter(nodes));
}

}  // namespace

absl::StatusOr<Impurity> ImpurityNamed(const std::string& name, int classes) {
  if (classes > 0 && name == "variance") {
    return InvalidArgument(
        "option impurity: variance is for numbers, and the target has classes; choose gini or "
        "entropy");
  }
  if (classes > 0) {
    return name == "entropy" ? Impurity::kEntropy : Impurity::kGini;
  }
  if (!name.empty() && name != "variance") {
    return InvalidArgument(
        "option impurity: %s is for classes; choose variance, or set task to classification", name);
  }
  return Impurity::kVariance;
}

absl::StatusOr<Nodes> GrowExactTree(const RankedSet& data, const CartLimits& limits,
                                    std::span<Item> items, const Context& context) {
  Nodes nodes = {{.end = static_cast<int32_t>(items.size())}};
  std::vector<int32_t> small;
  ASSIGN_OR_RETURN(SortedInputs sorted, SortedInputs::Of(data, items, context));
  RETURN_IF_ERROR(Grower(data, limits, items, context, &sorted).Grow(nodes, &small));
  std::vector<Nodes> subtrees(small.size());
  ParallelFor(small.size(), [&](Index i) {
    subtrees[i] = {nodes[small[i]]};
    if (context.Check().ok()) {
      Grower(data, limits, items, context, &sorted).Grow(subtrees[i]).IgnoreError();
    }
  });
  RETURN_IF_ERROR(context.Check());
  for (size_t i = 0; i < small.size(); ++i) {
    Graft(std::move(subtrees[i]), small[i], nodes);
  }
  return nodes;
}

absl::StatusOr<Nodes> GrowRandomTree(const RankedSet& data, const CartLimits& limits, int tried,
                                     Random& random, std::span<Item> items,
                                     const Context& context) {
  Nodes nodes = {{.end = static_cast<int32_t>(items.size())}};
  nodes.reserve(2 * (items.size() / limits.min_leaf_rows));
  RETURN_IF_ERROR(Grower(data, limits, items, context, nullptr, &random, tried).Grow(nodes));
  return nodes;
}

}  // namespace leadline::tree
