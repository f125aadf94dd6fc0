#pragma once

#include "pods/pool_spec.hpp"

namespace podpool {

/// The placeholders of a configured pool, or of a profile by its sample, as a pool of their own.
/// `source` is as from `source_of`.
PoolSpec placeholders_for(const PoolSpec& pool, const std::string& source,
                          std::string_view installation);

/// False if the room of these placeholders is surely of no use to a pod of `pool`. `message` is the
/// scheduler's, on why that pod has no node.
bool may_hold_room_for(const PoolSpec& placeholders, const PoolSpec& pool,
                       std::string_view message);

/// Whether placeholders can have this name as their pool's.
bool is_spare_name(std::string_view name);

/// Enough to find and delete those that are no longer configured.
PoolSpec placeholders_named(const std::string& name, const std::string& namespace_name);

}  // namespace podpool
