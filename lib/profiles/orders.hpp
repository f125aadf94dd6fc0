#pragma once

#include <optional>
#include <string>

#include "pool/refusal.hpp"
#include "profiles/fleet_spec.hpp"

/// What becomes of an order for a pool, when it is given and for as long as the pool lasts.
namespace podpool {

/// The pool that a caller asks for, with the order completed.
Result<PoolSpec, Refusal> spec_for_order(const FleetSpec& fleet, const std::string& name,
                                         Order order, const Groups& hub_groups = {});

/// A pool that was made before, as its profile has it now. If it does not, the spec has a `defect`.
PoolSpec spec_for_origin(const FleetSpec& fleet, const std::string& name, const Origin& origin);

/// What a user needs to know of a pool of theirs, to choose which to end.
struct OwnPool {
  std::string name;
  std::optional<Duration> age;
  Duration idle{};
};

/// Why this user may not make one more pool.
std::optional<Refusal> pool_limit_reached(const Budget& budget, const User& user,
                                          std::span<const OwnPool> own, int in_all);

}  // namespace podpool
