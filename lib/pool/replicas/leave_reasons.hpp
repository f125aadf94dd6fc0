#pragma once

#include "pool/pool_state.hpp"

/// What a worker's pod, its pool's settings and the time say of whether it should leave.
namespace podpool {

/// A node that is back sooner than this has cost no worker.
inline constexpr Duration node_loss_patience = 1min;

/// Sets its `reason_to_leave`, `condition` and `review_at`, and the deadline of an eviction.
/// `best_found` is the best variant that is known to have room.
void review(Worker& worker, const PoolPolicy& policy, std::size_t best_found, const Moment& at);

}  // namespace podpool
