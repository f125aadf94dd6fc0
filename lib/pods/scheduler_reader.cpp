#include "pods/scheduler_reader.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "pods/drain_hook.hpp"
#include "pods/hosting.hpp"
#include "pods/overlay.hpp"
#include "pods/pod_builder.hpp"
#include "pods/presets/scheduler_kinds.hpp"
#include "pods/requests.hpp"
#include "pods/template_reader.hpp"

namespace podpool {
namespace {

using JsonKeys = std::initializer_list<const char*>;

void erase_keys(Json& object, JsonKeys keys) {
  for (const char* key : keys) {
    if (object.is_object()) object.erase(key);
  }
}

/// A template, or a part of one, less what belongs to a worker's own work.
Json without_work(Json pod, const std::string& container_name) {
  erase_keys(pod["spec"], {"resources", "resourceClaims", "activeDeadlineSeconds",
                           "terminationGracePeriodSeconds", "readinessGates"});
  if (!pod["spec"].contains("containers")) return pod;
  for (Json& container : pod["spec"]["containers"]) {
    if (container.at("name") != container_name) continue;
    erase_keys(container, {"command", "args", "resources", "ports", "lifecycle", "startupProbe",
                           "readinessProbe", "livenessProbe"});
  }
  return pod;
}

/// A named choice may bring another image. Where it puts the workers is for their work's sake.
Json without_placement(Json pod) {
  erase_keys(pod["spec"], {"nodeSelector", "nodeName", "affinity", "tolerations",
                           "runtimeClassName", "topologySpreadConstraints"});
  return pod;
}

WorkerSpec inherited_short_form(const PoolSource& given) {
  const WorkerSpec plain = read_worker(given.field["worker"]);
  WorkerSpec worker = plain;
  for (const Field& overlay : given.overlays)
    worker = read_worker(overlay["worker"], std::move(worker));
  worker.node_selector = plain.node_selector;
  worker.tolerations = plain.tolerations;
  worker.command = worker.args = {};
  worker.ports = {};
  worker.cpu = worker.memory = {};
  worker.devices = {};
  worker.shm_size.reset();
  worker.grace_period.reset();
  return worker;
}

Json read_scheduler_pod(const PoolSource& given, const PoolSpec& pool) {
  const Field own = given.field["scheduler"];
  const bool is_short = pod_form_of(given.field) == "worker";
  WorkerSpec worker =
      is_short ? inherited_short_form(given) : WorkerSpec{.container_name = pool.container};
  worker.args = read_scheduler_args(own);
  worker.name_prefix = "";
  worker = read_worker(own["worker"], std::move(worker));
  if (worker.container_name != pool.container)
    own["worker"]["containerName"].fail("must be the workers'");

  Json pod = build_template(worker);
  if (!is_short) pod = laid_over(without_work(read_full_template(given), pool.container), pod);
  for (const Field& overlay : given.overlays) {
    if (!overlay["template"]) continue;
    pod =
        laid_over(std::move(pod), without_placement(without_work(
                                      read_partial_template(overlay["template"]), pool.container)));
  }
  Json& metadata = pod["metadata"];
  for (const auto& entry : pool.selector.equality_labels())
    erase_keys(metadata["labels"], {entry.first.c_str()});
  metadata["labels"][scheduler_label] = pool.name;
  metadata["generateName"] =
      worker.name_prefix.empty() ? pool.name + "-scheduler-" : worker.name_prefix;
  // What it holds is lost if a node autoscaler moves it to save a node.
  const bool holds_work = preset_of(read_scheduler_kind(own)).role == SchedulerRole::holds_work;
  metadata["annotations"].emplace("cluster-autoscaler.kubernetes.io/safe-to-evict",
                                  holds_work ? "false" : "true");
  if (holds_work) metadata["annotations"].emplace("karpenter.sh/do-not-disrupt", "true");
  pod["spec"].emplace("automountServiceAccountToken", false);
  if (own["template"]) pod = laid_over(std::move(pod), read_partial_template(own["template"]));
  pod["spec"]["restartPolicy"] = "Never";  // It would come back empty, at the same address.
  return pod;
}

}  // namespace

SchedulerSpec read_scheduler(const PoolSource& given, const PoolSpec& pool) {
  const Field field = given.field["scheduler"];
  if (pool.policy.mode == PoolMode::blocks) field.fail("a blocks pool has none");
  if (pool.name.size() > longest_hosted_name) {
    field.fail(fmt::format("the name of a pool that hosts one is at most {} characters",
                           longest_hosted_name));
  }
  SchedulerSpec scheduler{.kind = read_scheduler_kind(field)};
  scheduler.port = field["port"] ? field["port"].count(1, 65535) : preset_of(scheduler.kind).port;
  Json pod = read_scheduler_pod(given, pool);
  const Json& container = worker_container(pod);
  const bool has_address = preset_of(scheduler.kind).role == SchedulerRole::holds_work;
  if ((has_address && scheduler.port == 0) ||
      (value_at(container, "/command").empty() && value_at(container, "/args").empty())) {
    field.fail("needs a `kind`, or else a `port` and a `worker` with a `command`");
  }
  if (given.setting.backend == BackendKind::kubernetes) {
    require_images(pod, field);
    if (pool.policy.drain_timeout) add_owner(pod, pool.name);
  }
  Labels labels = pod["metadata"].value("labels", Labels());
  if (labels.contains(std::string(pool_label)))
    field.fail(fmt::format("the label {} is podpool's to set", pool_label));
  labels.emplace(pool_label, pool.name + std::string(scheduler_suffix));
  if (pool.selector.matches(labels)) {
    given.field["selector"].fail(
        "matches the pool's scheduler, which is no worker; add a KEY=VALUE term");
  }
  add_preset_variables(pod, scheduler.kind);
  if (has_address) offer_variables(pod, {{"PODPOOL_PORT", std::to_string(scheduler.port)}});
  scheduler.requests = requests_of(pod);
  scheduler.pod_template = PodTemplate(pod);
  return scheduler;
}

}  // namespace podpool
