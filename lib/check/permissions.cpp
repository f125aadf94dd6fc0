#include "check/permissions.hpp"

#include <set>

#include "backend/kubernetes/ports.hpp"
#include "budget/usage_book.hpp"
#include "pool/ending.hpp"

namespace podpool::check {

std::string Permission::text() const {
  return verb + " " + resource + (group.empty() ? "" : "." + group) +
         (name.empty() ? "" : "/" + name);
}

bool is_optional(const Permission& permission) {
  const auto is_for = [&](const char* record) {
    return permission.name.ends_with(record_object_name({.name = record}));
  };
  return permission.resource == "pods/log" || permission.resource == "podgroups" ||
         is_for(endings_record) || is_for(timings_record) || is_for(spare_record) ||
         (permission.resource == "events" &&
          (permission.verb == "list" || permission.verb == "watch"));
}

std::vector<Permission> needed_permissions(const Config& config) {
  std::vector<Permission> needed;
  std::set<Permission> known;
  const auto need = [&](const std::string& namespace_name, std::initializer_list<const char*> verbs,
                        const char* group, const char* resource, const std::string& name = "") {
    for (const char* verb : verbs) {
      Permission permission{namespace_name, verb, group, resource, name};
      if (known.insert(permission).second) needed.push_back(std::move(permission));
    }
  };

  const auto need_for_any_pool = [&](const PoolSpec& pool) {
    need(pool.namespace_name, {"list", "watch", "create", "delete"}, "", "pods");
    need(pool.namespace_name, {"get"}, "", "pods/log");
    need(pool.namespace_name, {"create", "patch", "list"}, "", "events");
    const bool probes_by_exec =
        pool.busy_probe && std::holds_alternative<BusyProbe::Exec>(pool.busy_probe->question);
    if (pool.policy.drain_timeout || probes_by_exec)
      need(pool.namespace_name, {"get", "create"}, "", "pods/exec");
    if (pool.policy.drain_timeout) need(pool.namespace_name, {"watch"}, "", "events");
  };

  for (const PoolSpec& pool : config.pools) {
    need_for_any_pool(pool);
    // RBAC cannot limit a create to one name.
    need(pool.namespace_name, {"create"}, "", "configmaps");
    need(pool.namespace_name, {"get", "update"}, "", "configmaps", state_object_name(pool.name));
    if (!pool.scheduler) continue;
    need(pool.namespace_name, {"create"}, "", "secrets");
    need(pool.namespace_name, {"get"}, "", "secrets", credentials_secret_name(pool));
  }
  for (const Profile& profile : config.profiles) {
    const std::string& where = profile.sample.namespace_name;
    need_for_any_pool(profile.sample);
    // The names of users' pools are not known beforehand.
    need(where, {"get", "list", "create", "update", "delete"}, "", "configmaps");
    need(where, {"create", "delete"}, "", "secrets");
    if (profile.sample.scheduler) need(where, {"get"}, "", "secrets");
  }
  for (const JobSpec& job : config.jobs) {
    const char* group = job.engine == Engine::batch ? "batch" : "batch.volcano.sh";
    need(job.namespace_name, {"get", "list", "watch", "create", "delete"}, group, "jobs");
    need(job.namespace_name, {"get", "list", "watch"}, "", "pods");
    need(job.namespace_name, {"get"}, "", "pods/log");
    need(job.namespace_name, {"list"}, "", "events");
    if (job.engine != Engine::volcano) continue;
    need(job.namespace_name, {"get"}, "scheduling.volcano.sh", "podgroups");
    need(job.namespace_name, {"get"}, "", "services");
    need(job.namespace_name, {"get"}, "", "configmaps");
  }
  const auto need_record = [&](const char* record) {
    need(config.namespace_name, {"get", "update"}, "", "configmaps",
         record_object_name({config.namespace_name, config.lease_name, record}));
  };
  if (!config.profiles.empty()) need_record(endings_record);
  if (!config.profiles.empty() || !config.pools.empty()) {
    need_record(timings_record);
    need_record(spare_record);
  }
  if (config.leader_election) {
    constexpr const char* group = "coordination.k8s.io";
    need(config.namespace_name, {"create"}, group, "leases");
    need(config.namespace_name, {"get", "update"}, group, "leases", config.lease_name);
  }
  return needed;
}

std::vector<Permission> usage_permissions(const Config& config) {
  if (config.pools.empty() && config.profiles.empty()) return {};
  const std::string& home = config.namespace_name;
  std::vector<Permission> needed{{home, "create", "", "configmaps"}};
  for (const std::string& record : usage_records()) {
    const std::string name = record_object_name({home, config.lease_name, record});
    for (const char* verb : {"get", "update"})
      needed.push_back({home, verb, "", "configmaps", name});
  }
  return needed;
}

}  // namespace podpool::check
