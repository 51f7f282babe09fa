#include "core/tree/sorted_inputs.h"

#include <algorithm>

#include "core/base/parallel.h"
#include "core/base/status.h"

namespace leadline::tree {

absl::StatusOr<SortedInputs> SortedInputs::Of(const RankedSet& data, std::span<const Item> items,
                                              const Context& context) {
  SortedInputs sorted;
  sorted.orders_.resize(data.set->inputs());
  ParallelBlocks(data.set->inputs(), ColumnsPerTask(items.size()), [&](Index first, Index count) {
    std::vector<Keyed> spare(items.size());
    for (Index input = first; input < first + count && context.Check().ok(); ++input) {
      if (data.set->input(input).categorical()) {
        continue;
      }
      std::vector<Keyed>& order = sorted.orders_[input];
      order.resize(items.size());
      const uint32_t gap = data.distinct[input];
      for (size_t i = 0; i < items.size(); ++i) {
        order[i] = WithKey(std::min(data.ranks[input][items[i].row], gap), i);
      }
      if (SortKeys(order, gap, spare).data() != order.data()) {
        order.swap(spare);
      }
      for (auto last = order.rbegin(); last != order.rend() && KeyOf(*last) == gap; ++last) {
        *last = WithKey(RankedSet::kGap, PositionOf(*last));
      }
    }
  });
  RETURN_IF_ERROR(context.Check());
  return sorted;
}

void SortedInputs::Partition(const Node& leaf, std::span<const uint32_t> moves, size_t left) {
  ParallelBlocks(orders_.size(), ColumnsPerTask(moves.size() / 4), [&](Index first, Index count) {
    std::vector<Keyed> spare(moves.size() - left + 1);
    for (Index input = first; input < first + count; ++input) {
      const std::span<Keyed> order = At(leaf, input);
      Keyed* lefts = order.data();
      Keyed* rights = spare.data();
      for (const Keyed keyed : order) {
        const uint32_t move = moves[PositionOf(keyed)];
        *lefts = *rights = WithKey(KeyOf(keyed), move / 2);
        lefts += 1 - move % 2;
        rights += move % 2;
      }
      std::copy(spare.data(), rights, lefts);
    }
  });
}

}  // namespace leadline::tree
