#include "budget/report.hpp"

#include <algorithm>
#include <cmath>

namespace podpool {

BudgetReport budget_report_of(const PoolState& state, PoolPhase phase, Demand wish,
                              const Resources& new_pod) {
  const bool has_no_template = phase == PoolPhase::no_template;
  if (!is_shown(phase) || phase == PoolPhase::deleting) {
    wish = {};
  } else if (!may_act(phase)) {
    wish = {state.committed(), state.committed(), state.committed()};
  }
  const Roster& roster = state.roster();
  const Resources& priced = roster.requested();
  BudgetReport statement{
      .demand = wish,
      .used = priced + new_pod * (roster.counts().unpriced + state.launches().size()),
      .pods = state.committed(),
      .is_guess = phase == PoolPhase::starting};

  // Pods from an earlier, larger template must not take the pool beyond its share.
  Demand& demand = statement.demand;
  demand.pod = new_pod;
  for (const Resource resource : all_resources) {
    const double mean = std::ceil(priced[resource] / std::max(1.0, priced[Resource::pods]));
    demand.pod[resource] = std::max(new_pod[resource], mean);
  }

  // A pool that cannot get pods leaves its share to those that can, but for one to try with.
  const auto& refusal = state.creates().trouble();
  if (has_no_template || state.crash_loop().tripped() ||
      (refusal && !is_transient(refusal->reason))) {
    const int most = has_no_template ? statement.pods : roster.counts().occupying + 1;
    for (int* pods : {&demand.floor, &demand.wanted, &demand.useful}) *pods = std::min(*pods, most);
  }
  return statement;
}

}  // namespace podpool
