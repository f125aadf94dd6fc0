#include "unit/control/group_fixture.hpp"

namespace podpool::sim {
namespace {

class DemandTest : public GroupTest {
 protected:
  static constexpr const char* queue_pools = R"(
x-pool: &pool
  max: 20
  demand: {http: {url: "http://broker/jobs"}, perWorker: 2}
  worker: {image: work}
pools:
  pool: *pool
  other: {<<: *pool, demand: {http: {url: "http://slow/"}}}
profiles:
  work: {<<: *pool, expireAfter: 1m}
)";

  void SetUp() override {
    GroupTest::SetUp();
    cluster.serve = [this](const Fetch& fetch) -> Fetched {
      if (fetch.origin == "http://slow") return DemandFailure{DemandFailure::Kind::timed_out};
      ++polls;
      return answer;
    };
    serve(queue_pools);
  }

  void source_says(const char* body) {
    answer = FetchedDocument{200, body};
    world.run_for(5s);
  }

  Fetched answer = FetchedDocument{200, "0"};
  int polls = 0;
};

TEST_F(DemandTest, FollowsTheFigureUpAndDownWithinMax) {
  for (const auto& [figure, workers] : {std::pair("5", 3), {"1000", 20}, {"1", 1}, {"0", 0}}) {
    source_says(figure);
    EXPECT_EQ(live("pool"), workers) << figure;
  }
}

TEST_F(DemandTest, TheLastWorkerIsKeptAlsoByTheNextLeaderButNeverMadeForNothing) {
  const char* keeping =
      "pools: {pool: {max: 9, demand: {http: {url: 'http://b'}, keepLast: 1m}, worker: {image: "
      "w}}}";
  serve(keeping);
  source_says("0");
  EXPECT_EQ(pool.creates_received, 0);
  source_says("3");
  source_says("0");
  EXPECT_EQ(live("pool"), 1);
  serve(keeping);
  world.run_for(50s);
  EXPECT_EQ(live("pool"), 1);
  EXPECT_TRUE(runs(0, 15s));
}

TEST_F(DemandTest, ASteadyFigureIsPolledOnTimeAndWritesNothing) {
  source_says("5");
  const int stores = pool.stores_received;
  polls = 0;
  world.run_for(100s);
  EXPECT_EQ(polls, 100);
  EXPECT_EQ(pool.stores_received, stores);
}

TEST_F(DemandTest, TheTargetOutlastsAFailingSourceARestartAndATtl) {
  source_says("6");
  ASSERT_TRUE(scale({.ttl = 5s}));
  source_says("null");
  world.run_for(1min);
  EXPECT_GT(controller().status().figure->age, 1min);
  EXPECT_THAT(controller().status().problem->message, HasSubstr("no figure from http://broker"));
  EXPECT_THAT(pool.announcements, testing::Contains(HasSubstr("DemandUnknown")));
  serve(queue_pools);
  world.run_for(1min);
  EXPECT_EQ(std::pair(live("pool"), pool.deletes_received), std::pair(3, 0));
  source_says("2");
  EXPECT_EQ(live("pool"), 1);
  EXPECT_FALSE(controller().status().problem);
}

TEST_F(DemandTest, OnlyAGoalSetsItsSize) {
  source_says("6");
  EXPECT_THAT(scale({.target = 0}).error().message, HasSubstr("podpool goal pool"));
  EXPECT_FALSE(scale({.at_least = 9}));
  ASSERT_TRUE(scale({.retire = {pool.running().front()}}));
  EXPECT_EQ(controller().status().target, 3);
  ASSERT_TRUE(scale({.goal = Goal{0, 1}}));
  EXPECT_TRUE(runs(1, 10s));
  ASSERT_TRUE(scale({.goal = Goal()}));
  EXPECT_TRUE(runs(3, 10s));
  source_says("no");
  ASSERT_TRUE(scale({.goal = Goal{5, 5}}));
  EXPECT_TRUE(runs(5, 10s));
}

TEST_F(DemandTest, WorkKeepsAUsersPoolThatNobodyCalls) {
  source_says("4");
  ASSERT_TRUE(make("mine", "ann"));
  world.run_for(10min);
  EXPECT_EQ(live("mine"), 2);
  source_says("0");
  world.run_for(50s);
  EXPECT_NE(daemon->instance.find("mine"), nullptr);
  world.run_for(1min);
  EXPECT_EQ(daemon->instance.find("mine"), nullptr);
}

TEST_F(DemandTest, AUsersPoolWhoseSourceFailsForGoodEndsAfterAnHour) {
  source_says("4");
  ASSERT_TRUE(make("mine", "ann"));
  world.run_for(10s);
  source_says("gone");
  world.run_for(59min);
  EXPECT_EQ(live("mine"), 2);
  world.run_for(3min);
  EXPECT_EQ(daemon->instance.find("mine"), nullptr);
}

TEST_F(DemandTest, AnEditOfItsProfileDoesNotCountTheTimeThatItWorked) {
  source_says("4");
  ASSERT_TRUE(make("mine", "ann"));
  world.run_for(10min + 55s);
  daemon->instance.configure(model_fleet("pools: {}"));
  world.run_for(55s);
  EXPECT_EQ(live("mine"), 2);
}

TEST_F(DemandTest, ARevokedOwnersPoolAsksNoMoreAndEnds) {
  const auto only_for = [](const std::string& user) {
    return "profiles: {work: {max: 9, demand: {http: {url: 'http://b'}}, worker: {image: work}, "
           "expireAfter: 1d, users: [" +
           user + "]}}";
  };
  serve(only_for("ann"));
  source_says("4");
  ASSERT_TRUE(make("mine", "ann"));
  world.run_for(10s);
  daemon->instance.configure(model_fleet(only_for("bob")));
  polls = 0;
  world.run_for(1min);
  EXPECT_EQ(polls, 0);
  EXPECT_EQ(daemon->instance.find("mine"), nullptr);
}

}  // namespace
}  // namespace podpool::sim
