#include "pool/history.hpp"

#include <gtest/gtest.h>

namespace podpool {
namespace {

const Instant start = Instant() + 1h;

TEST(History, KeepsOnlyChanges) {
  History history;
  history.record({start, 4, 0});
  history.record({start + 5s, 4, 0});
  history.record({start + 9s, 4, 2});
  ASSERT_EQ(history.points().size(), 2);
  EXPECT_EQ(history.points().back().since, start + 9s);
}

TEST(History, ABurstLeavesItsLastValue) {
  History history;
  for (int running = 0; running <= 500; ++running) {
    history.record({start + 1ms * running, 500, running});
  }
  ASSERT_EQ(history.points().size(), 1);
  EXPECT_EQ(history.points().front().running, 500);
}

TEST(History, ForgetsAllButWhatTheSpanBeganWith) {
  History history;
  for (int minute = 0; minute <= 60; minute += 2)
    history.record({start + 1min * minute, minute, 0});
  EXPECT_EQ(history.points().front().target, 44);
  EXPECT_EQ(history.points().back().target, 60);
}

}  // namespace
}  // namespace podpool
