#include "pool/timings.hpp"

#include <gmock/gmock.h>

namespace podpool {
namespace {

using testing::ElementsAre;
using testing::Pair;

TEST(Timings, OneOwnersStartsCannotOutvoteTheOthers) {
  Timings timings;
  for (const char* owner : {"ann", "bob", "ann", "bob"}) timings.note_start("dask", owner, 20s);
  for (int i = 0; i < 100; ++i) timings.note_start("dask", "eve", 1h);
  EXPECT_EQ(timings.start_of("dask"), 20s);
  EXPECT_EQ(timings.start_of("other"), std::nullopt);
}

TEST(Timings, WhatIsKnownNowOutranksTheRecordAndDamageIsPassedOver) {
  Timings earlier;
  earlier.note_tasks("ann", {{"fit", 9s}, {"load", 2s}});
  earlier.note_start("dask", "ann", 20s);
  Timings now;
  now.note_tasks("ann", {{"fit", 1s}});
  for (const char* damaged : {"", "{", "[1]", R"({"starts": [3], "tasks": {"a": [1, 2]}})"})
    now.add_earlier(damaged);
  now.add_earlier(earlier.encode());
  EXPECT_THAT(now.tasks_of("ann"), ElementsAre(Pair("load", 2s), Pair("fit", 1s)));
  EXPECT_EQ(now.start_of("dask"), 20s);
}

TEST(Timings, TheLeastRecentGoSoThatTheRecordFitsAConfigMap) {
  Timings::Tasks many;
  for (int i = 0; i < 300; ++i)
    many.emplace_back("kindoftask" + std::to_string(100'000 + i), Timings::longest);
  Timings timings;
  for (int i = 0; i < 60; ++i) timings.note_tasks(std::to_string(i), many);
  EXPECT_THAT(timings.tasks_of("0"), testing::IsEmpty());
  EXPECT_EQ(timings.tasks_of("59").size(), Timings::max_kinds_of_an_owner);
  EXPECT_LT(timings.encode().size(), 400'000);
}

}  // namespace
}  // namespace podpool
