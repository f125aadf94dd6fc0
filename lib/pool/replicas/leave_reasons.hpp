#pragma once

#include "pool/pool_state.hpp"
#include "pool/replicas/replicas_roster.hpp"

/// What a worker's pod, its pool's settings and the time say of whether it should leave.
namespace podpool {

/// A node that is back sooner than this has cost no worker.
inline constexpr Duration node_loss_patience = 1min;

/// The verdict on a worker that has this `leave`, from which it also sets the worker's `exit` and
/// `review_at`. `best_found` is the best variant that is known to have room.
Verdict review(Worker& worker, std::optional<Leave> leave, const PoolPolicy& policy,
               std::size_t best_found, const Moment& at);

}  // namespace podpool
