#include "budget/report.hpp"

#include <algorithm>

namespace podpool {
namespace {

Wish capped(Wish wish, int most) {
  for (int* pods : {&wish.min, &wish.target, &wish.useful, &wish.spare})
    *pods = std::min(*pods, most);
  return wish;
}

Wish wish_in(PoolPhase phase, const PoolState& state, const Wish& wish) {
  using enum PoolPhase;
  const int pods = state.committed();
  switch (phase) {
    case claiming:
    case name_taken:
    case deleting:
    case ended:
      return {};
    case starting:
    case waiting_for_name:
    case damaged:
      return {wish.worker ? pods : 0, pods, pods, pods, wish.worker};
    case revoked:
      return {std::min(wish.min, wish.fixed), wish.fixed, wish.fixed, wish.fixed, wish.worker};
    case no_template:
      return capped(wish, pods);
    case active:
      break;
  }
  // A pool that cannot get pods leaves its share to those that can, but for one to try with.
  const auto& refusal = state.creates().trouble();
  const bool is_failing =
      state.crash_loop().tripped() || (refusal && !is_transient(refusal->reason));
  return is_failing ? capped(wish, state.roster().counts().occupying + 1) : wish;
}

}  // namespace

BudgetReport budget_report_of(const PoolState& state, PoolPhase phase, const Wish& wish,
                              const ExpectedRequests& expected, Instant now) {
  Resources unseen;
  for (std::size_t variant = 0; variant < max_variants; ++variant) {
    if (const int count = state.launches().count(variant)) unseen += expected.of(variant) * count;
  }
  BudgetReport report{.wish = wish_in(phase, state, wish),
                      .costs = {expected.of(state.next_variant(now))},
                      .used = state.roster().requested() + unseen,
                      .pods = state.committed(),
                      .counted = state.counted(),
                      .is_guess = phase == PoolPhase::starting};
  // Left out while all its pods are alike, so that their coming and going moves no share.
  const Resources present = state.roster().requested_by_live() + unseen;
  if (present != report.costs.next * report.pods) report.costs.present = present;
  return report;
}

}  // namespace podpool
