#include <vector>

#include "core/base/context.h"
#include "core/base/parallel.h"
#include "tests/support/status_matchers.h"

namespace leadline {
namespace {

TEST(Quoted, ShortensBetweenCharacters) {
  const std::string start(119, 'a');
  EXPECT_EQ(Quoted(start + "°C"), '"' + start + "...\"");
  EXPECT_EQ(Quoted("°C"), "\"°C\"");
}

TEST(NumberText, IsTheShortestExactDecimal) {
  EXPECT_EQ(NumberText(0.3), "0.3");
  EXPECT_EQ(NumberText(0.1 + 0.2), "0.30000000000000004");
}

TEST(Random, StreamsRepeatAndDiffer) {
  const uint64_t first = Random(1, "a", 0).Bits();
  EXPECT_EQ(Random(1, "a", 0).Bits(), first);
  EXPECT_NE(Random(2, "a", 0).Bits(), first);
  EXPECT_NE(Random(1, "b", 0).Bits(), first);
  EXPECT_NE(Random(1, "a", 1).Bits(), first);
}

TEST(ParallelBlocks, VisitsEachItemOnce) {
  for (const int count : {0, 1, 64, 1001}) {
    std::vector<int> visits(count);
    ParallelBlocks(count, 64, [&](std::ptrdiff_t begin, std::ptrdiff_t size) {
      for (std::ptrdiff_t i = begin; i < begin + size; ++i) {
        ++visits[i];
      }
    });
    EXPECT_THAT(visits, testing::Each(1));
  }
}

TEST(Context, StepReportsAndThenFailsOnceCancelled) {
  double seen = 0;
  const Context context{.cancelled = [&] { return seen > 0.5; },
                        .on_progress = [&](double fraction, double) { seen = fraction; }};
  EXPECT_OK(context.Step(0.25, 0));
  EXPECT_TRUE(absl::IsCancelled(context.Step(0.75, 0)));
}

}  // namespace
}  // namespace leadline
