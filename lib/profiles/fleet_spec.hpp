#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "budget/budget.hpp"
#include "pods/hosting.hpp"
#include "profiles/profile.hpp"

namespace podpool {

/// The part of the configuration that says which pools there are, and can be.
struct FleetSpec {
  std::vector<PoolSpec> pools;  // Sorted by name.
  std::vector<Profile> profiles;
  Budget budget;
  std::string namespace_name;
  std::string lease_name = "podpool";  // It also names the installation.
  std::map<std::string, Groups> token_users;
  DaemonAccess daemon_access;  // For hosted schedulers.

  /// With the groups that tokens give that name.
  [[nodiscard]] User user(const std::string& name, Groups hub_groups) const {
    if (const auto found = token_users.find(name); found != token_users.end()) {
      hub_groups.insert(found->second.begin(), found->second.end());
    }
    return {name, std::move(hub_groups)};
  }

  [[nodiscard]] const Profile* profile(std::string_view name) const {
    const auto found = std::ranges::find(profiles, name, &Profile::name);
    return found == profiles.end() ? nullptr : &*found;
  }
};

}  // namespace podpool
