#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "input/document.hpp"
#include "input/quantity.hpp"
#include "input/selector.hpp"

namespace podpool {

/// CPU or memory: a request and a limit, or a limit less a reserve.
struct ResourceSpec {
  std::optional<Quantity> request;
  std::optional<Quantity> limit;
  std::optional<Quantity> reserve;

  /// The request to send. A reserve takes at most half the limit, so it never leaves zero.
  [[nodiscard]] std::optional<Quantity> effective_request() const;
};

/// The `worker:` short form, which pools, runs and jobs share.
struct WorkerSpec {
  struct Port {
    std::string name;
    int number = 0;
  };
  struct VolumeClaim {
    std::string claim;
    std::string mount_path;
    bool read_only = false;
    std::string sub_path;
  };

  std::string image;
  std::string image_pull_policy;
  std::vector<std::string> image_pull_secrets;
  std::string name_prefix;
  std::string container_name = "worker";
  std::vector<std::string> command;
  std::vector<std::string> args;
  std::string shell = "/bin/sh";
  std::string init_script;
  std::string working_dir;
  std::shared_ptr<const Json> env;  // A list of Kubernetes EnvVar, or null.
  std::vector<Port> ports;
  ResourceSpec cpu;
  ResourceSpec memory;
  std::map<std::string, int> devices;  // Extended resources, GPUs among them.
  std::optional<Quantity> shm_size;
  std::vector<VolumeClaim> volume_claims;
  Labels node_selector;
  std::shared_ptr<const Json> tolerations;
  std::string service_account;
  std::optional<bool> automount_token;
  std::optional<std::int64_t> run_as_user;
  std::optional<std::int64_t> run_as_group;
  std::optional<bool> run_as_non_root;
  std::optional<Duration> grace_period;
  Labels labels;
  std::map<std::string, std::string> annotations;
};

inline constexpr std::string_view gpu_resource = "nvidia.com/gpu";

/// Throws InputError. It leaves to the caller whether `image` and a command are required.
/// What the field gives is laid over `worker`.
WorkerSpec read_worker(const Field& field, WorkerSpec worker = {});

/// A `generateName`. Throws InputError.
std::string read_name_prefix(const Field& field);

/// A container's `env` list, with unquoted numbers and booleans as text. Throws InputError.
Json read_env_list(const Field& field);

}  // namespace podpool
