#include "pods/placeholder.hpp"

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "input/document.hpp"

namespace podpool {
namespace {

PoolSpec pool_placed_by(const std::string& placement) {
  PoolSpec pool{.name = "work", .namespace_name = "a", .selector = default_selector("work")};
  const std::string text = "spec: {containers: [{name: w, image: i}], " + placement + "}";
  const auto document = Document::parse(text, "f");
  set_template(pool, document.root().json());
  return pool;
}

PoolSpec placeholders_placed_by(const std::string& placement) {
  return placeholders_for(pool_placed_by(placement), "pool/work", "podpool");
}

TEST(Placeholder, FollowsRulesAboutNodesAndNoneAboutPods) {
  const PoolSpec spare =
      placeholders_placed_by("affinity: {nodeAffinity: {a: b}, podAntiAffinity: {c: d}}");
  EXPECT_EQ(to_text(value_at(spare.pod_template.json(), "/spec/affinity")),
            R"({"nodeAffinity":{"a":"b"}})");
}

TEST(Placeholder, HoldsNoRoomForAPodThatSelectsOtherNodes) {
  const PoolSpec spare = placeholders_placed_by("nodeSelector: {size: small}");
  const char* full = "0/2 nodes are available: 2 Insufficient cpu.";
  EXPECT_FALSE(may_hold_room_for(spare, pool_placed_by("nodeSelector: {size: large}"), full));
  EXPECT_TRUE(may_hold_room_for(spare, pool_placed_by("nodeSelector: {zone: b}"), full));
}

TEST(Placeholder, HoldsNoRoomForAPodThatWaitsForAGpuUnlessItHasOne) {
  PoolSpec spare = placeholders_placed_by("os: {name: linux}");
  const auto helps = [&](const std::string& causes) {
    return may_hold_room_for(spare, pool_placed_by("os: {name: linux}"),
                             "0/4 nodes are available: " + causes +
                                 ". preemption: 0/4 nodes are available: 4 node(s) had none.");
  };
  EXPECT_FALSE(helps("2 Insufficient cpu, 4 Insufficient nvidia.com/gpu"));
  EXPECT_FALSE(helps("1 node(s) had untolerated taint {a: b}, 3 Insufficient nvidia.com/gpu"));
  EXPECT_TRUE(helps("1 Insufficient cpu, 3 Insufficient nvidia.com/gpu"));
  spare.pod_requests[Resource::gpu] = 1;
  EXPECT_TRUE(helps("4 Insufficient nvidia.com/gpu"));
}

}  // namespace
}  // namespace podpool
