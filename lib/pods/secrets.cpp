#include "pods/secrets.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "input/names.hpp"
#include "pods/overlay.hpp"
#include "pods/pod_builder.hpp"
#include "pods/presets/dask.hpp"

namespace podpool {
namespace {

constexpr std::size_t max_secrets = 16;
constexpr std::size_t max_secret_bytes = 16U << 10U;
constexpr const char* mount_path = "/var/run/podpool";
constexpr const char* volume_name = "podpool-secrets";

}  // namespace

Secrets read_secrets(const Field& field) {
  Secrets secrets;
  for (const auto& [name, entry] : field.entries()) {
    if (name.empty() || !is_label_value(name)) {
      entry.fail("a file's name is at most 63 letters, digits and inner '-', '_' or '.'");
    }
    secrets[name] = entry.text();
    if (secrets[name].size() > max_secret_bytes) {
      entry.fail(fmt::format("must be at most {} bytes long", max_secret_bytes));
    }
    if (secrets.size() > max_secrets) field.fail(fmt::format("at most {} are taken", max_secrets));
  }
  return secrets;
}

bool has_secrets(const PoolSpec& pool) {
  return pool.origin && !pool.origin->order.secret_names.empty();
}

std::string secret_object_name(const PoolSpec& pool) {
  constexpr std::size_t digits = 12;
  const std::string digest = pool.origin ? pool.origin->order.secrets_digest : "";
  return fmt::format("podpool-{}-{}", pool.name, digest.substr(0, digits));
}

void point_to_secrets(Json& pod, const PoolSpec& pool, const std::string& folder) {
  if (!pool.origin || !has_secrets(pool)) return;
  const std::string place = escape_expansion(folder);
  Json variables = Json::array({{{"name", "PODPOOL_SECRETS"}, {"value", place}}});
  for (const auto& [file, variable] : dask_secret_files) {
    if (std::ranges::count(pool.origin->order.secret_names, file) == 0) continue;
    variables.push_back({{"name", variable}, {"value", fmt::format("{}/{}", place, file)}});
  }
  Json& env = worker_container(pod)["env"];
  env = laid_over(std::move(variables), env);
}

void mount_secrets(Json& pod, const PoolSpec& pool) {
  if (!has_secrets(pool)) return;
  point_to_secrets(pod, pool, mount_path);
  pod["spec"]["volumes"].push_back(
      {{"name", volume_name}, {"secret", {{"secretName", secret_object_name(pool)}}}});
  worker_container(pod)["volumeMounts"].push_back(
      {{"name", volume_name}, {"mountPath", mount_path}, {"readOnly", true}});
}

}  // namespace podpool
