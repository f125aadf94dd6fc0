#include "pods/secrets.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "input/names.hpp"
#include "pods/pod_builder.hpp"
#include "pods/presets/dask.hpp"

namespace podpool {
namespace {

constexpr std::size_t max_secrets = 16;
constexpr std::size_t max_secret_bytes = 16U << 10U;
constexpr std::size_t max_variables = 100;
constexpr std::size_t max_variable_bytes = 64U << 10U;
constexpr const char* mount_path = "/var/run/podpool";
constexpr const char* volume_name = "podpool-secrets";

bool is_variable_name(std::string_view name) {
  const auto is_allowed = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  return !name.empty() && name.size() <= 253 && !is_digits(name.substr(0, 1)) &&
         std::ranges::all_of(name, is_allowed);
}

}  // namespace

std::map<std::string, std::string> read_secret_files(const Field& field) {
  std::map<std::string, std::string> secrets;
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

std::map<std::string, std::string> read_secret_variables(const Field& field) {
  std::map<std::string, std::string> variables;
  std::size_t bytes = 0;
  for (const auto& [name, entry] : field.entries()) {
    // The name is left out, since a careless caller may have put a value there.
    if (!is_variable_name(name))
      field.fail("a variable's name is letters, digits and underscores, and starts with no digit");
    std::string value = entry.text();
    if (value.find('\0') != std::string::npos) entry.fail("must not hold a NUL character");
    bytes += name.size() + value.size();
    variables[name] = std::move(value);
    if (variables.size() > max_variables || bytes > max_variable_bytes) {
      field.fail(fmt::format("at most {} variables are taken, of {} bytes in all", max_variables,
                             max_variable_bytes));
    }
  }
  return variables;
}

std::optional<std::string> find_reserved_variable(const PoolSpec& pool) {
  if (!has_secret_variables(pool)) return std::nullopt;
  const auto& names = pool.origin->order.variable_names;
  const auto own =
      std::ranges::find_if(names, [](const auto& name) { return name.starts_with("PODPOOL_"); });
  if (own != names.end()) return *own;
  for (std::size_t variant = 0; variant < std::max<std::size_t>(1, pool.policy.variants.size());
       ++variant) {
    Json pod = worker_manifest(pool, pool.name, std::nullopt, variant);
    point_to_secrets(pod, pool, mount_path);
    for (const Json& entry : value_at(worker_container(pod), "/env")) {
      std::string name = text_at(entry, "/name");
      if (std::ranges::count(names, name) > 0) return name;
    }
  }
  return std::nullopt;
}

bool has_secret_variables(const PoolSpec& pool) {
  return pool.origin && !pool.origin->order.variable_names.empty();
}

bool has_secret_files(const PoolSpec& pool) {
  return pool.origin && !pool.origin->order.secret_names.empty();
}

std::string files_secret_name(const PoolSpec& pool) {
  constexpr std::size_t digits = 12;
  const std::string digest = pool.origin ? pool.origin->order.secrets_digest : "";
  return fmt::format("podpool-{}-{}", pool.pool_name(), digest.substr(0, digits));
}

std::string variables_secret_name(const PoolSpec& pool) { return files_secret_name(pool) + "-env"; }

void point_to_secrets(Json& pod, const PoolSpec& pool, const std::string& folder) {
  if (!has_secret_files(pool)) return;
  Environment variables{{"PODPOOL_SECRETS", folder}};
  for (const auto& [file, variable] : dask_secret_files) {
    if (std::ranges::count(pool.origin->order.secret_names, file) == 0) continue;
    variables[variable] = fmt::format("{}/{}", folder, file);
  }
  offer_variables(pod, variables);
}

void mount_secrets(Json& pod, const PoolSpec& pool) {
  if (has_secret_variables(pool)) {
    // As the first source, it gives way to all else that sets a variable.
    Json& sources = worker_container(pod)["envFrom"];
    if (sources.is_null()) sources = Json::array();
    sources.insert(sources.begin(), Json{{"secretRef", {{"name", variables_secret_name(pool)}}}});
    // Last words go to the status, the log and Events, and a worker may print a variable.
    worker_container(pod)["terminationMessagePolicy"] = "File";
  }
  if (!has_secret_files(pool)) return;
  point_to_secrets(pod, pool, mount_path);
  mount_read_only(pod,
                  {{"name", volume_name}, {"secret", {{"secretName", files_secret_name(pool)}}}},
                  mount_path);
}

}  // namespace podpool
