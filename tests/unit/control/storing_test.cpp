#include "pool/intent_format.hpp"
#include "unit/control/controller_fixture.hpp"

namespace podpool::sim {
namespace {

TEST_F(ControllerTest, RequestsThatArriveTogetherShareAWrite) {
  start();
  int answered = 0;
  for (int n = 1; n <= 50; ++n) {
    daemon->find<ReplicasController>("pool")->scale(
        {.at_least = n}, [&](const auto& outcome) { answered += outcome ? 1 : 0; });
  }
  EXPECT_EQ(answered, 0);
  world.run_for(1s);
  EXPECT_EQ(answered, 50);
  EXPECT_EQ(pool.stores_received, 2);
}

TEST_F(ControllerTest, ARequestThatCannotBeStoredIsNotActedOn) {
  start();
  cluster.faults.outage_until = world.now() + 1min;
  EXPECT_EQ(scale({.target = 3}).error().kind, Refusal::Kind::unavailable);
  world.run_for(5min);
  EXPECT_EQ(pool.creates_received, 0);
  settle_at(3);
}

TEST_F(ControllerTest, AfterARestartAllCountAsBusyUntilTheNextList) {
  start();
  settle_at(3);
  const auto names = pool.running();
  ASSERT_TRUE(scale({.busy = std::vector{names[0]}}));
  start();
  ASSERT_TRUE(scale({.target = 0}));
  world.run_for(1min);
  EXPECT_EQ(pool.running(), names);
  ASSERT_TRUE(scale({.busy = std::vector{names[1]}}));
  world.run_for(1s);
  EXPECT_THAT(pool.running(), ElementsAre(names[1]));
}

TEST_F(ControllerTest, AfterARestartOnesThatLookPendingOnANodeCountAsBusyForAWhile) {
  pool.kubelet.starts_pods = false;
  start();
  ASSERT_TRUE(scale({.target = 3}));
  world.run_for(1s);
  const auto names = pool.live();
  const std::string& working = names[0];
  const std::string& stuck = names[1];
  for (const std::string& name : {working, stuck})
    pool.edit(name, [](Pod& pod) { pod.node = "node"; });
  ASSERT_TRUE(scale({.busy = std::vector{working}}));
  start();
  ASSERT_TRUE(scale({.target = 0}));
  world.run_for(20s);
  EXPECT_THAT(pool.live(), ElementsAre(working, stuck));
  pool.edit(working, [](Pod& pod) { pod.phase = Phase::running; });
  world.run_for(20s);
  EXPECT_THAT(pool.live(), ElementsAre(working));
}

TEST_F(ControllerTest, WithNothingStoredItKeepsThePodsThatAreThere) {
  for (const char* name : {"a", "b", "c"}) pool.add({.name = name, .phase = Phase::running});
  policy.initial = 2;
  start();
  EXPECT_EQ(controller().status().target, 3);
  policy.initial = 5;
  start();
  EXPECT_EQ(controller().status().target, 5);
  settle_at(1);
  start();
  EXPECT_EQ(controller().status().target, 1);
}

TEST_F(ControllerTest, DamagedStateHoldsThePoolUntilItIsMended) {
  start();
  settle_at(2);
  pool.store({"{ damaged", pool.state.version});
  EXPECT_THAT(scale({.target = 0}).error().message, HasSubstr("damaged"));
  pool.finish(pool.running().at(0), 0);
  world.run_for(10min);
  EXPECT_TRUE(controller().status().held);
  EXPECT_EQ(pool.state.text, "{ damaged");
  EXPECT_EQ(pool.creates_received + pool.deletes_received, 2);

  start();
  EXPECT_EQ(controller().status().target, 1);  // The pods that are there, for want of better.

  pool.store({encode_intent({.target = 4}), pool.state.version});
  EXPECT_TRUE(runs(4, 10s));
}

TEST_F(ControllerTest, ADroppedPoolKeepsItsPodsAndItsTarget) {
  start();
  settle_at(3);
  daemon->instance.configure({});
  world.run_for(1min);
  daemon->instance.configure({{model_spec("pool", policy)}});
  world.run_for(1min);
  EXPECT_EQ(controller().status().target, 3);
  EXPECT_EQ(pool.creates_received + pool.deletes_received, 3);
}

}  // namespace
}  // namespace podpool::sim
