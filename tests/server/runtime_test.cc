#include <future>

#include "server/rpc/address.h"
#include "server/runtime/cache.h"
#include "server/runtime/machine.h"
#include "tests/support/status_matchers.h"

namespace leadline::server {
namespace {

using testing::HasSubstr;

TEST(Gate, SharesItsCapacityAndLetsAWaiterGiveUp) {
  Gate gate(10);
  Gate::Pass seven = gate.TryEnter(7);
  ASSERT_TRUE(seven);
  EXPECT_FALSE(gate.TryEnter(4));
  EXPECT_TRUE(absl::IsCancelled(gate.Enter([] { return true; }, 4).status()));
  auto waiter = std::async(std::launch::async, [&] { return gate.Enter(nullptr, 10); });
  seven.reset();
  const absl::StatusOr<Gate::Pass> all = waiter.get();
  EXPECT_OK(all);
  EXPECT_FALSE(gate.TryEnter(1));
}

TEST(Cache, DropsTheLeastRecentlyUsedButNeverOneThatIsHeld) {
  Cache<int> cache(250'000);
  const auto fill = [&](const std::string& key) {
    std::shared_ptr<int> entry = cache.Hold(key);
    *entry = 1;
    cache.SetSize(key, 100'000);
    return entry;
  };
  const std::shared_ptr<int> held = fill("held");
  fill("old");
  fill("new");
  EXPECT_EQ(cache.Hold("held"), held);
  EXPECT_EQ(*cache.Hold("new"), 1);
  EXPECT_EQ(*cache.Hold("old"), 0);
}

TEST(Machine, AnExceptionInLongWorkBecomesAStatus) {
  Machine machine(1, 1 << 20);
  EXPECT_TRUE(
      absl::IsResourceExhausted(machine.RunLong([]() -> absl::Status { throw std::bad_alloc(); })));
}

TEST(Address, OnlyLoopbackIsAllowedUnasked) {
  for (const char* text : {"127.0.0.1:0", "127.9.8.7:80", "localhost:1", "[::1]:65535"}) {
    EXPECT_OK(ParseAddress("--listen", text, false));
  }
  for (const char* text : {"0.0.0.0:1", "[::]:1", "192.0.2.1:1"}) {
    EXPECT_THAT(ErrorOf(ParseAddress("--listen", text, false)),
                HasSubstr("--allow-remote-without-auth"));
    EXPECT_OK(ParseAddress("--listen", text, true));
  }
  for (const char* text : {"", ":1", "50051", "127.0.0.1", "127.0.0.1:65536", "127.example:1"}) {
    EXPECT_THAT(ErrorOf(ParseAddress("--listen", text, true)), HasSubstr("HOST:PORT")) << text;
  }
}

}  // namespace
}  // namespace leadline::server
