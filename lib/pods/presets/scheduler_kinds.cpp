#include "pods/presets/scheduler_kinds.hpp"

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

}  // namespace

const SchedulerPreset& preset_of(SchedulerKind kind) {
  static const auto presets = std::to_array({SchedulerPreset(), dask_preset()});
  return presets.at(static_cast<std::size_t>(kind));
}

void add_preset_variables(Json& pod_template, SchedulerKind kind) {
  for (const auto& [name, value] : preset_of(kind).variables) {
    Json& env = worker_container(pod_template)["env"];
    env = laid_over(std::move(env), Json::array({{{"name", name}, {"value", value}}}));
  }
}

}  // namespace podpool
