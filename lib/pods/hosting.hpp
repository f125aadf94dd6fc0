#pragma once

#include <string>

#include "base/system.hpp"
#include "pods/pool_spec.hpp"

/// What the pods of a pool that hosts its scheduler are given.
namespace podpool {

/// So that POOL.scheduler is a label's value, and daskgateway-POOL a server's name.
inline constexpr std::size_t longest_hosted_name = 51;

/// In the folder that PODPOOL_CREDENTIALS names. Workers get all but the last.
inline constexpr const char* certificate_file = "tls.crt";
inline constexpr const char* certificate_key_file = "tls.key";
inline constexpr const char* pool_key_file = "pool-key";
inline constexpr const char* package_file = "podpool.zip";

/// How a pod reaches the daemon.
struct DaemonAccess {
  std::string url;
  std::string ca_pem;  // Empty if the usual authorities will do.
};

PoolSpec scheduler_spec_of(const PoolSpec& pool);
std::string scheduler_address(const SchedulerSpec& scheduler, const std::string& ip);

Environment variables_for_scheduler(const PoolSpec& scheduler, const DaemonAccess& daemon);

/// Whether this pod runs podpool's own Python package.
bool needs_package(const PoolSpec& spec);

/// No other pool's can have this name, not even that of an earlier one of the same name.
std::string credentials_secret_name(const PoolSpec& spec);

/// These do nothing to the pods of other pools.
void point_to_hosting_files(Json& pod, const PoolSpec& spec, const std::string& credentials_folder,
                            const std::string& package_path);
void mount_hosting_files(Json& pod, const PoolSpec& spec, const std::string& package_config_map);

}  // namespace podpool
