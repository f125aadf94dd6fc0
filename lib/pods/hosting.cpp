#include "pods/hosting.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/address.hpp"
#include "pods/pod_builder.hpp"
#include "pods/presets/scheduler_kinds.hpp"

namespace podpool {
namespace {

constexpr const char* credentials_mount = "/var/run/podpool-credentials";
constexpr const char* package_mount = "/var/run/podpool-package";

bool needs_credentials(const PoolSpec& spec) {
  return spec.scheduler && (spec.is_scheduler() || spec.depends_on_scheduler());
}

}  // namespace

PoolSpec scheduler_spec_of(const PoolSpec& pool) {
  const std::string name = pool.name + std::string(scheduler_suffix);
  PoolSpec spec{.name = name,
                .namespace_name = pool.namespace_name,
                .selector = default_selector(name),
                .policy = {.max = 1, .startup_timeout = pool.policy.startup_timeout},
                .origin = pool.origin,
                .user = pool.user,
                .origin_labels = pool.origin_labels,
                .scheduler = pool.scheduler};
  if (pool.scheduler) spec.pod_requests = pool.scheduler->requests;
  set_template(spec, pool.scheduler ? pool.scheduler->pod_template.json()
                                    : build_template({.container_name = pool.container}));
  return spec;
}

std::string scheduler_address(const SchedulerSpec& scheduler, const std::string& ip) {
  if (preset_of(scheduler.kind).role == SchedulerRole::only_sizes) return "";
  return fmt::format("{}{}:{}", preset_of(scheduler.kind).scheme, url_host(ip), scheduler.port);
}

Environment variables_for_scheduler(const PoolSpec& scheduler, const DaemonAccess& daemon) {
  Environment variables{{"PODPOOL_URL", daemon.url}, {"PODPOOL_POOL", scheduler.pool_name()}};
  if (!daemon.ca_pem.empty()) variables["PODPOOL_CA_PEM"] = daemon.ca_pem;
  return variables;
}

bool needs_package(const PoolSpec& spec) {
  return spec.is_scheduler() && spec.scheduler && spec.scheduler->kind != SchedulerKind::custom;
}

std::string credentials_secret_name(const PoolSpec& spec) {
  std::string name = fmt::format("podpool-{}-scheduler", spec.pool_name());
  if (!spec.origin) return name;
  return fmt::format("{}-{:x}", name, to_millis(spec.origin->created.value_or(WallTime())));
}

void point_to_hosting_files(Json& pod, const PoolSpec& spec, const std::string& credentials_folder,
                            const std::string& package_path) {
  if (!needs_credentials(spec)) return;
  Environment variables{{"PODPOOL_CREDENTIALS", credentials_folder}};
  if (spec.is_scheduler())
    variables["PODPOOL_TOKEN_FILE"] = credentials_folder + "/" + pool_key_file;
  if (needs_package(spec)) variables["PODPOOL_PACKAGE"] = package_path;
  offer_variables(pod, variables);
}

void mount_hosting_files(Json& pod, const PoolSpec& spec, const std::string& package_config_map) {
  if (!needs_credentials(spec)) return;
  point_to_hosting_files(pod, spec, credentials_mount,
                         fmt::format("{}/{}", package_mount, package_file));
  Json secret{{"secretName", credentials_secret_name(spec)}};
  for (const char* file : {certificate_file, certificate_key_file}) {
    if (!spec.is_scheduler()) secret["items"].push_back({{"key", file}, {"path", file}});
  }
  mount_read_only(pod, {{"name", "podpool-credentials"}, {"secret", secret}}, credentials_mount);
  if (!needs_package(spec)) return;
  mount_read_only(pod, {{"name", "podpool-package"}, {"configMap", {{"name", package_config_map}}}},
                  package_mount);
}

}  // namespace podpool
