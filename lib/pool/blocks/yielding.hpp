#pragma once

#include <vector>

#include "pool/intent.hpp"
#include "pool/pool_state.hpp"

/// A block that has not started can give its place in the budget up, and wait for another pod.
namespace podpool {

/// Whether its pod is there, and surely has not started.
bool can_yield(const Block& block, const PoolState& state);

/// How many of the pool's pods cannot be taken back.
int fixed_pod_count(const Intent& intent, const PoolState& state);

/// The ids of those that are to give their places up now: the newest.
std::vector<std::string> blocks_to_yield(const Intent& intent, const PoolState& state);

enum class YieldOutcome : std::uint8_t {
  under_way,
  yielded,
  started,  // Or it may have, so it runs on or ends as any other.
};
/// Of a block that is yielding. `worker` is null if nothing is known of its pod.
YieldOutcome outcome_of_yield(const Worker* worker);

}  // namespace podpool
