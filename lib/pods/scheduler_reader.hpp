#pragma once

#include "pods/pool_reader.hpp"

/// The `scheduler` of a pool or a profile. These throw InputError.
namespace podpool {

SchedulerKind read_scheduler_kind(const Field& scheduler);

/// `pool` has been read from `given`, all but this.
SchedulerSpec read_scheduler(const PoolSource& given, const PoolSpec& pool);

}  // namespace podpool
