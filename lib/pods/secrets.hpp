#pragma once

#include <string>

#include "input/document.hpp"
#include "pods/pool_spec.hpp"

/// How the secrets of a pool that was made from a profile reach its workers: as files in a folder
/// that PODPOOL_SECRETS names, and as variables.
namespace podpool {

/// These throw InputError, which shows no value.
std::map<std::string, std::string> read_secret_files(const Field& field);
std::map<std::string, std::string> read_secret_variables(const Field& field);

/// The first of the pool's secret variables that its template or podpool sets too.
std::optional<std::string> find_reserved_variable(const PoolSpec& pool);

[[nodiscard]] bool has_secret_files(const PoolSpec& pool);
[[nodiscard]] bool has_secret_variables(const PoolSpec& pool);
[[nodiscard]] inline bool has_secrets(const PoolSpec& pool) {
  return has_secret_files(pool) || has_secret_variables(pool);
}

/// The names of the Kubernetes Secrets. Nobody else's can have them, as they hold part of the
/// digest.
std::string files_secret_name(const PoolSpec& pool);
std::string variables_secret_name(const PoolSpec& pool);

/// Sets the variables that lead the worker to files in `folder`.
void point_to_secrets(Json& pod, const PoolSpec& pool, const std::string& folder);
/// Mounts the files and points to them, and has the worker take in the variables.
void mount_secrets(Json& pod, const PoolSpec& pool);

}  // namespace podpool
