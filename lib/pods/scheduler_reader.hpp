#pragma once

#include "pods/pool_reader.hpp"

namespace podpool {

/// The `scheduler` of a pool or a profile. `pool` has been read from `given`, all but this.
/// Throws InputError.
SchedulerSpec read_scheduler(const PoolSource& given, const PoolSpec& pool);

}  // namespace podpool
