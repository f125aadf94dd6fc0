#pragma once

#include <map>
#include <string>
#include <vector>

#include "pool/owner.hpp"
#include "pool/policy.hpp"

namespace podpool {

/// For a pool's workers alone, by name. Their text is never stored with the pool's state.
struct Secrets {
  std::map<std::string, std::string> files;
  std::map<std::string, std::string> variables;

  [[nodiscard]] bool empty() const { return files.empty() && variables.empty(); }
};

/// What a caller asked for, in making a pool from a profile.
struct Order {
  std::string profile;
  std::string owner;                              // Empty if the caller was no user.
  std::map<std::string, std::string> parameters;  // With the defaults of the time.
  std::vector<std::string> secret_names;
  std::string secrets_digest;
  std::string installation;  // Keeps apart the pools of two daemons in one namespace.
  std::vector<std::string> variable_names;
  std::string key_digest;  // Empty if the pool has no key.

  bool operator==(const Order&) const = default;
};

enum class SchedulerKind : std::uint8_t { custom, dask, celery };

inline constexpr auto scheduler_kind_names =
    std::to_array<std::string_view>({"custom", "dask", "celery"});

inline std::string_view name_of(SchedulerKind kind) {
  return scheduler_kind_names.at(static_cast<std::size_t>(kind));
}

/// What a pool with a scheduler goes by once its profile no longer says.
struct Hosting {
  SchedulerKind kind = SchedulerKind::custom;
  std::optional<Duration> idle_timeout;

  bool operator==(const Hosting&) const = default;
};

/// How a pool was made. Beside the order, it has what the pool needs to outlast its profile.
struct Origin {
  Order order;
  std::string namespace_name;
  PoolMode mode = PoolMode::replicas;
  int max = 0;
  std::chrono::seconds expire_after{};
  std::string container;
  std::optional<WallTime> created;  // Not in the records of earlier releases.
  Groups hub_groups;                // Of its owner, as last heard.
  std::optional<Hosting> hosting;

  bool operator==(const Origin&) const = default;
};

}  // namespace podpool
