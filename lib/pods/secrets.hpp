#pragma once

#include <string>

#include "input/document.hpp"
#include "pods/pool_spec.hpp"

/// How the secrets of a pool that was made from a profile reach its workers: as files in a folder
/// that PODPOOL_SECRETS names.
namespace podpool {

/// Throws InputError.
Secrets read_secrets(const Field& field);

[[nodiscard]] bool has_secrets(const PoolSpec& pool);

/// The name of the Kubernetes Secret. Nobody else's can have it, as it ends in part of the digest.
std::string secret_object_name(const PoolSpec& pool);

/// Sets the variables that lead the worker to files in `folder`.
void point_to_secrets(Json& pod, const PoolSpec& pool, const std::string& folder);
/// Mounts the Secret, and points to it.
void mount_secrets(Json& pod, const PoolSpec& pool);

}  // namespace podpool
