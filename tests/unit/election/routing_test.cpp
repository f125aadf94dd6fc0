#include "election/routing.hpp"

#include <gtest/gtest.h>

namespace podpool {
namespace {

class RoutingTest : public testing::Test {
 protected:
  using Step = Routing::Step;
  using Role = Leadership::Role;

  Routing request(Routing::Effect effect, Routing::Origin origin = Routing::Origin::caller) {
    return {effect, origin, now};
  }
  Step next(Routing& routing, const Leadership& leadership) {
    return routing.next(leadership, Routing::Demand::awaited, now);
  }

  const LeaderAddress first{"first"};
  const LeaderAddress second{"second"};
  Instant now{1h};
};

TEST_F(RoutingTest, AChangeFollowsTheLeaseButAJobIsNotSentTwice) {
  for (const auto effect : {Routing::Effect::repeatable, Routing::Effect::once}) {
    Routing routing = request(effect);
    EXPECT_EQ(next(routing, {Role::standby, &first}), Step::forward);
    now += 12s;
    EXPECT_EQ(next(routing, {Role::standby, &first}), Step::await_leader);
    EXPECT_EQ(next(routing, {Role::standby, &second}),
              effect == Routing::Effect::once ? Step::refuse : Step::forward);
  }
}

TEST_F(RoutingTest, AJobThatNeverLeftIsTriedAgainUntilPatienceEnds) {
  Routing routing = request(Routing::Effect::once);
  EXPECT_EQ(next(routing, {Role::standby, &first}), Step::forward);
  routing.on_forward_failed(Routing::Delivery::not_sent, "refused", now);
  EXPECT_EQ(next(routing, {Role::standby, &first}), Step::wait);
  now += Routing::interval;
  EXPECT_EQ(next(routing, {Role::standby, &first}), Step::forward);
  routing.on_forward_failed(Routing::Delivery::not_sent, "refused", now);
  now += Routing::patience;
  EXPECT_EQ(next(routing, {Role::standby, &first}), Step::refuse);
  EXPECT_EQ(routing.cause(), "cannot reach the leader: refused");
}

TEST_F(RoutingTest, ARequestIsPassedOnOnlyOnce) {
  Routing routing = request(Routing::Effect::none, Routing::Origin::standby);
  EXPECT_EQ(next(routing, {Role::standby, &first}), Step::wait);
  EXPECT_EQ(next(routing, {Role::leader}), Step::answer_here);
}

TEST_F(RoutingTest, AChangeWhoseCallerGaveUpIsDroppedEvenByTheLeader) {
  Routing routing = request(Routing::Effect::repeatable);
  EXPECT_EQ(routing.next({Role::leader}, Routing::Demand::given_up, now), Step::refuse);
}

}  // namespace
}  // namespace podpool
