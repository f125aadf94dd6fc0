#pragma once

#include <string>
#include <vector>

#include "config/config.hpp"

namespace podpool::check {

/// One verb on one kind of object, as RBAC sees it.
struct Permission {
  std::string namespace_name;
  std::string verb;
  std::string group;     // Empty for the core group.
  std::string resource;  // With any subresource: `pods/log`.
  std::string name;      // Empty: every object.

  /// Such as `update leases.coordination.k8s.io/podpool`.
  [[nodiscard]] std::string text() const;
  auto operator<=>(const Permission&) const = default;
};

/// Without it the daemon does all its work, but can tell less.
bool is_optional(const Permission& permission);

/// All that a daemon with this configuration asks of the cluster, each once.
std::vector<Permission> needed_permissions(const Config& config);

/// And what it asks to keep usage, which is off without them.
std::vector<Permission> usage_permissions(const Config& config);

}  // namespace podpool::check
