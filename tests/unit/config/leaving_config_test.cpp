#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "pods/pool_spec.hpp"

namespace podpool {
namespace {

using testing::HasSubstr;

Result<PoolSpec> pool_of(const std::string& text) {
  return read_input([&] {
    const Document document = Document::parse("max: 9\n" + text, "f");
    return read_pool("a", document.root(), {.default_namespace = "default"});
  });
}

std::string refusal_of(const std::string& text) {
  const auto pool = pool_of(text);
  return pool ? "accepted" : pool.error().message;
}

std::string part_of(const PoolSpec& pool, std::size_t variant, const char* pointer) {
  return to_text(value_at(worker_manifest(pool, "pod", std::nullopt, variant), pointer));
}

TEST(Variants, AreLaidOverTheShortForm) {
  const auto pool = pool_of(R"(
worker: {image: i, cpu: 2, nodeSelector: {zone: a}, env: {A: 1, B: 2}}
variants:
  - {name: spot, worker: {nodeSelector: {capacity: spot}, env: {B: 1.10}}}
  - {name: big, max: 4, worker: {cpu: 8}})");
  ASSERT_TRUE(pool) << pool.error().message;
  EXPECT_EQ(part_of(*pool, 0, "/spec/nodeSelector"), R"({"capacity":"spot","zone":"a"})");
  EXPECT_THAT(part_of(*pool, 0, "/spec/containers/0/env"),
              HasSubstr(R"("A","value":"1"},{"name":"B","value":"1.10"}])"));
  EXPECT_EQ(part_of(*pool, 1, "/spec/containers/0/resources/limits"), R"({"cpu":"8"})");
  EXPECT_EQ(part_of(*pool, 1, "/spec/nodeSelector"), R"({"zone":"a"})");
  EXPECT_EQ(pool->policy.variants[0].max, 9);
  EXPECT_NE(pool->policy.hash_of(0), pool->policy.hash_of(1));
}

TEST(Variants, AreLaidOverATemplateByContainerName) {
  const auto pool = pool_of(R"(
template: {spec: {priorityClassName: low, containers: [{name: w, image: i, args: [x]}, {name: s, image: j}]}}
variants: [{name: arm, template: {spec: {priorityClassName: null, containers: [{name: s, image: k}]}}}])");
  ASSERT_TRUE(pool) << pool.error().message;
  EXPECT_EQ(part_of(*pool, 0, "/spec/containers/0/args"), R"(["x"])");
  EXPECT_EQ(part_of(*pool, 0, "/spec/containers/1/image"), R"("k")");
  EXPECT_EQ(part_of(*pool, 0, "/spec/priorityClassName"), "null");
}

TEST(LeavingKeys, OnlyDrainTimeoutChangesThePods) {
  const std::string worker = "worker: {image: i, gracePeriod: 7s}\n";
  const auto hash = pool_of(worker)->policy.template_hash;
  const std::string others =
      "replaceOutdated: true\nmaxLifetime: 1h\nunreadyTimeout: 1m\nmaxSurge: 10%";
  EXPECT_EQ(pool_of(worker + others)->policy.template_hash, hash);
  EXPECT_EQ(
      part_of(*pool_of(worker + "drainTimeout: 1m"), 0, "/spec/terminationGracePeriodSeconds"),
      "67");
}

TEST(LeavingKeys, MistakesAreNamed) {
  const std::string worker = "worker: {image: i}\n";
  EXPECT_THAT(refusal_of(worker + "maxSurge: 0%"),
              HasSubstr("maxSurge: must be a number of workers"));
  EXPECT_THAT(refusal_of(worker + "maxSurge: 0"), HasSubstr("maxSurge"));
  EXPECT_THAT(refusal_of(worker + "variants: []"), HasSubstr("must list 1 to 8"));
  EXPECT_THAT(refusal_of(worker + "variants: [{name: a}, {name: a}]"),
              HasSubstr("variants[1].name: is used twice"));
  EXPECT_THAT(refusal_of(worker + "variants: [{name: a, worker: {cpus: 1}}]"),
              HasSubstr("variants[0].worker.cpus"));
  EXPECT_THAT(refusal_of(worker + "mode: blocks\nmaxLifetime: 1h"), HasSubstr("a block runs once"));
  EXPECT_THAT(refusal_of("drainTimeout: 1m\ntemplate: {spec: {containers: [{name: w, image: i, "
                         "lifecycle: {preStop: {sleep: {seconds: 1}}}}]}}"),
              HasSubstr("drainTimeout: goes only with a preStop hook of the kind `exec`"));
}

}  // namespace
}  // namespace podpool
