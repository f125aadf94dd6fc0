#include "pods/pool_spec.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "pods/drain_hook.hpp"
#include "pods/pod_builder.hpp"
#include "pods/presets/scheduler_kinds.hpp"

namespace podpool {

bool PoolSpec::depends_on_scheduler() const {
  const auto kind = scheduler_kind();
  return hosts_scheduler() && kind && preset_of(*kind).role == SchedulerRole::holds_work;
}

std::vector<PodTemplate> PoolSpec::all_templates() const {
  std::vector<PodTemplate> templates = variant_templates;
  templates.push_back(pod_template);
  if (scheduler && !is_scheduler()) templates.push_back(scheduler->pod_template);
  return templates;
}

Selector default_selector(std::string_view pool) {
  return *Selector::parse(fmt::format("{}={}", pool_label, pool));
}

std::string source_of(const PoolSpec& spec) {
  return spec.origin ? source_of_profile(spec.origin->order.profile) : "pool/" + spec.pool_name();
}

Owner owner_of(const PoolSpec& spec) {
  if (spec.is_spare()) return {Owner::Kind::spare};
  if (!spec.origin) return {Owner::Kind::configuration, spec.pool_name()};
  const std::string& user = spec.origin->order.owner;
  return {user.empty() ? Owner::Kind::nobody : Owner::Kind::user, user};
}

void set_template(PoolSpec& pool, Json pod_template) {
  complete_template(pod_template, pool.selector.equality_labels(), pool.name + "-");
  pool.policy.template_hash = stable_hash(to_text(pod_template));
  Json& metadata = pod_template["metadata"];
  metadata["annotations"][template_hash_annotation] =
      fmt::format("{:016x}", pool.policy.template_hash);
  pool.pod_labels = metadata.value("labels", Labels());
  pool.node_selector.clear();
  for (const auto& [key, value] : value_at(pod_template, "/spec/nodeSelector").items())
    pool.node_selector[key] = text_at(value, "");
  pool.name_prefix = text_at(metadata, "/generateName");
  pool.container = text_at(worker_container(pod_template), "/name");
  metadata["annotations"][container_annotation] = pool.container;
  pool.pod_template = PodTemplate(pod_template);
}

Json worker_manifest(const PoolSpec& pool, std::string_view name,
                     const std::optional<std::string>& block_command, std::size_t variant) {
  // A reload may have dropped it while the create waited.
  const bool is_known = variant < pool.variant_templates.size();
  Json pod =
      pod_manifest((is_known ? pool.variant_templates[variant] : pool.pod_template).json(), name);
  for (const auto& [key, value] : pool.origin_labels) pod["metadata"]["labels"][key] = value;
  make_owner_unique(pod, pool.namespace_name);
  if (block_command) {
    const std::string before = pool.init_script.empty() ? "" : pool.init_script + "\n";
    set_shell_script(pod, pool.shell, before + *block_command);
    pod["spec"]["restartPolicy"] = "Never";  // A block runs once.
  }
  return pod;
}

}  // namespace podpool
