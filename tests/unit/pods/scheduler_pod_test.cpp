#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "profiles/orders.hpp"
#include "sim/model_backend.hpp"

namespace podpool {
namespace {

Json scheduler_pod(const std::string& profile, const ParameterValues& values = {}) {
  const FleetSpec fleet = sim::model_fleet("profiles: {work: {max: 1, " + profile + "}}");
  const auto pool = spec_for_order(fleet, "mine", {"work", "ann", values});
  return worker_manifest(scheduler_spec_of(*pool), "pod", std::nullopt);
}

std::string refusal_of_pool(const std::string& pool) {
  const auto read =
      read_input([&] { return sim::model_fleet("pools: {pool: {max: 1, " + pool + "}}"); });
  return read ? "" : read.error().message;
}

TEST(SchedulerPod, HasTheWorkersImageVariablesVolumesAndIdentityButNotTheirWork) {
  const Json pod = scheduler_pod(R"(
    parameters: {size: {choices: {gpu: {worker: {image: cuda, gpu: 1, nodeSelector: {gpu: "yes"}}}}}},
    variants: [{name: spot, worker: {nodeSelector: {spot: "yes"}}}],
    scheduler: {kind: dask, worker: {memory: 1Gi}},
    worker: {image: plain, command: [work], cpu: 8, env: {A: b}, serviceAccount: team,
             nodeSelector: {team: maps}, volumeClaims: [{claim: homes, mountPath: /home}]})",
                                 {{"size", "gpu"}});
  const Json& container = value_at(pod, "/spec/containers/0");
  EXPECT_EQ(container["image"], "cuda");
  EXPECT_FALSE(container.contains("command"));
  EXPECT_EQ(to_text(container["resources"]["limits"]), R"({"memory":"1Gi"})");
  EXPECT_THAT(to_text(container["env"]), testing::HasSubstr(R"({"name":"A","value":"b"})"));
  EXPECT_EQ(text_at(container, "/volumeMounts/0/mountPath"), "/home");
  EXPECT_EQ(to_text(pod["spec"]["nodeSelector"]), R"({"team":"maps"})");
  EXPECT_EQ(pod["spec"]["serviceAccountName"], "team");
  EXPECT_EQ(pod["spec"]["automountServiceAccountToken"], false);
  EXPECT_EQ(pod["metadata"]["labels"]["podpool/owner"], "ann");
}

TEST(SchedulerPod, LosesATemplatesProbesAndKeepsItsSidecars) {
  const Json pod = scheduler_pod(R"(
    scheduler: {port: 80, worker: {command: [serve]}, template: {spec: {nodeSelector: null}}},
    template: {spec: {restartPolicy: OnFailure, nodeSelector: {gpu: "yes"}, containers: [
      {name: main, image: a, args: [work], livenessProbe: {exec: {command: [x]}}},
      {name: proxy, image: b, args: [relay]}]}})");
  const Json& containers = value_at(pod, "/spec/containers");
  EXPECT_EQ(to_text(containers[0]["command"]), R"(["serve"])");
  EXPECT_FALSE(containers[0].contains("args") || containers[0].contains("livenessProbe"));
  EXPECT_EQ(containers[1]["args"][0], "relay");
  EXPECT_EQ(pod["spec"]["restartPolicy"], "Never");
  EXPECT_FALSE(pod["spec"].contains("nodeSelector"));
}

TEST(SchedulerPod, MistakesAreNamed) {
  using testing::HasSubstr;
  const std::string worker = "worker: {image: a, labels: {team: maps}}, ";
  EXPECT_THAT(refusal_of_pool(worker + "scheduler: {port: 80}"),
              HasSubstr("scheduler: needs a `kind`"));
  EXPECT_THAT(refusal_of_pool(worker + "scheduler: {kind: ray}"), HasSubstr("scheduler.kind"));
  EXPECT_THAT(refusal_of_pool(worker + "scheduler: dask"), HasSubstr("scheduler"));
  EXPECT_THAT(refusal_of_pool(worker + "selector: team, scheduler: {kind: dask}"),
              HasSubstr("matches the pool's scheduler"));
  EXPECT_EQ(refusal_of_pool(worker + "selector: team=maps, scheduler: {kind: dask}"), "");
  EXPECT_THAT(refusal_of_pool(worker + "mode: blocks, scheduler: {kind: dask}"),
              HasSubstr("a blocks pool has none"));
}

}  // namespace
}  // namespace podpool
