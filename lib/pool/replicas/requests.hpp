#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "pool/intent.hpp"
#include "pool/refusal.hpp"
#include "pool/replicas/hold.hpp"
#include "pool/replicas/replicas_state.hpp"

/// What scale calls do to a pool's Intent. Each leaves it untouched if it refuses.
namespace podpool {

struct ScaleRequest {
  std::optional<std::int64_t> at_least;
  std::optional<std::int64_t> target;
  std::vector<std::string> retire;
  std::optional<std::vector<std::string>> busy;
  std::optional<std::chrono::seconds> ttl;
  std::optional<Caller> caller;
  std::optional<bool> working;
  std::optional<Goal> goal;
  std::optional<std::string> problem;  // Why its scheduler cannot count the work, or empty.
};

struct ScaleEffect {
  bool changed = false;
  bool superseded = false;                // It was passed over.
  std::optional<std::int64_t> requested;  // If it had to be clamped.
  std::vector<std::string> removed;
  std::vector<std::string> unknown;
  std::vector<std::string> ambiguous;
};

Result<ScaleEffect, Refusal> apply_scale(Intent& intent, const ScaleRequest& request,
                                         const ReplicasState& state, const Moment& at);

/// The scheduler has gone quiet for the whole TTL. Returns whether anything changed.
bool apply_ttl_expiry(Intent& intent, const PoolPolicy& policy);

/// Drops the retirements of pods that are gone, but for the latest few.
void forget_old_retirements(Intent& intent, const Roster& roster, WallTime now);

/// With nothing stored, the pods that are already there are kept.
Intent first_intent(const ReplicasState& state);

}  // namespace podpool
