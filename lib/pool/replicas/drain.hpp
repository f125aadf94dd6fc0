#pragma once

#include <string>
#include <vector>

#include "base/result.hpp"
#include "pool/refusal.hpp"
#include "pool/replicas/replicas_state.hpp"

/// What a call that asks workers to leave does to a pool's Intent.
namespace podpool {

struct DrainRequest {
  std::vector<std::string> workers;
  std::string node;  // If set, also every worker on this node.
};

struct DrainEffect {
  bool changed = false;
  std::vector<std::string> draining;  // Pod names.
  std::vector<std::string> unknown;
  std::vector<std::string> ambiguous;
};

Result<DrainEffect, Refusal> apply_drain(Intent& intent, const DrainRequest& request,
                                         const ReplicasState& state, Instant now);

}  // namespace podpool
