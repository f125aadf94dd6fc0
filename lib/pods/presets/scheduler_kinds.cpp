#include "pods/presets/scheduler_kinds.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "pods/hosting.hpp"
#include "pods/overlay.hpp"
#include "pods/pod_builder.hpp"

namespace podpool {
namespace {

SchedulerPreset dask_preset() {
  const std::string folder = "$(PODPOOL_CREDENTIALS)/";
  const std::string tls = "DASK_DISTRIBUTED__COMM__TLS__";
  SchedulerPreset preset{.scheme = "tls://",
                         .port = 8786,
                         .args = {"python3", "$(PODPOOL_PACKAGE)", "dask"},
                         .variables = {{tls + "CA_FILE", folder + certificate_file}}};
  // A task that submits tasks is a client.
  for (const char* role : {"WORKER", "CLIENT"}) {
    preset.variables.emplace_back(tls + role + "__CERT", folder + certificate_file);
    preset.variables.emplace_back(tls + role + "__KEY", folder + certificate_key_file);
  }
  return preset;
}

SchedulerPreset celery_preset() {
  return {.role = SchedulerRole::only_sizes, .args = {"python3", "$(PODPOOL_PACKAGE)", "celery"}};
}

std::vector<std::string> read_celery_options(const Field& scheduler) {
  const auto name_in = [](const Field& field) {
    if (field.text().empty()) field.fail("must not be empty");
    return field.text();
  };
  std::vector<std::string> options{"--app=" + name_in(scheduler["app"])};
  for (const Field& queue : scheduler["queues"].items())
    options.push_back("--queue=" + name_in(queue));
  if (const Field tasks = scheduler["perWorker"])
    options.push_back(fmt::format("--per-worker={}", tasks.count(1, max_pool_size)));
  if (const Field delay = scheduler["shrinkDelay"])
    options.push_back(fmt::format("--shrink-delay={}", to_seconds(delay.duration())));
  return options;
}

}  // namespace

const SchedulerPreset& preset_of(SchedulerKind kind) {
  static const auto presets = std::to_array({SchedulerPreset(), dask_preset(), celery_preset()});
  return presets.at(static_cast<std::size_t>(kind));
}

SchedulerKind read_scheduler_kind(const Field& scheduler) {
  const std::string kind = scheduler["kind"] ? scheduler["kind"].one_of({"dask", "celery"}) : "";
  if (kind == "celery") {
    scheduler.allow_keys(
        {"kind", "app", "queues", "perWorker", "shrinkDelay", "worker", "template"});
    return SchedulerKind::celery;
  }
  scheduler.allow_keys({"kind", "port", "worker", "template"});
  return kind.empty() ? SchedulerKind::custom : SchedulerKind::dask;
}

std::vector<std::string> read_scheduler_args(const Field& scheduler) {
  const SchedulerKind kind = read_scheduler_kind(scheduler);
  std::vector<std::string> args = preset_of(kind).args;
  if (kind != SchedulerKind::celery) return args;
  for (const std::string& option : read_celery_options(scheduler))
    args.push_back(escape_expansion(option));
  return args;
}

void add_preset_variables(Json& pod_template, SchedulerKind kind) {
  for (const auto& [name, value] : preset_of(kind).variables) {
    Json& env = worker_container(pod_template)["env"];
    env = laid_over(std::move(env), Json::array({{{"name", name}, {"value", value}}}));
  }
}

}  // namespace podpool
