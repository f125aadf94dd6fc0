#pragma once

#include <set>
#include <string>
#include <vector>

#include "pool/plan.hpp"
#include "pool/replicas/replicas_state.hpp"

/// In a pool with a busy probe, plans are made as if every worker were idle that has not said
/// otherwise. A plan takes effect on a worker only once that has just said so itself.
namespace podpool {

struct Probing {
  std::vector<const Worker*> to_ask;
  std::vector<std::string> to_forget;  // Answers that bear on nothing any more.
  Instant next_pass = never;
};

/// No clear answer is busy, unless the worker cannot be expected to give one.
BusyAnswer judge_answer(const BusyAnswer& answer, const Worker* worker, const PoolPolicy& policy,
                        Instant now);

/// Takes from the plan what must wait for an answer. `others` are to be asked in any case.
Probing hold_for_probes(Plan& plan, const ReplicasState& state, const std::set<std::string>& others,
                        const Moment& at);

}  // namespace podpool
