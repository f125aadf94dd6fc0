// What the budget answers to one pool's report.

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "budget/enforcer.hpp"

namespace podpool {
namespace {

std::string describe(const Budget& budget, const OwnerTerms& terms, const Bound& bound) {
  if (bound.scope == Bound::Scope::total) {
    return "the budget of " + budget.total.resources.describe(bound.resource);
  }
  return fmt::format("each user's {}", terms.limits.resources.describe(bound.resource));
}

/// Empty, or a sentence's second half. It names no pool, since users read it.
std::string describe(const RoomHolders& holders) {
  std::vector<std::string> parts;
  const auto add = [&](int count, std::string_view one, std::string_view several) {
    if (count > 0) parts.push_back(fmt::format("{} {}", count, count == 1 ? one : several));
  };
  add(holders.busy, "worker that is finishing its work", "workers that are finishing their work");
  add(holders.terminating, "terminating pod", "terminating pods");
  add(holders.blocks, "block that has started", "blocks that have started");
  return parts.empty() ? "" : fmt::format("; the room is held by {}", fmt::join(parts, " and "));
}

}  // namespace

Allowance BudgetEnforcer::Account::allowance() const {
  const BudgetReport& report = *report_;
  Allowance allowance{.kind = Allowance::Kind::undecided, .new_pods = 0};
  if (!enforcer_.is_open()) {
    allowance.below_share = std::max(0, report.wish.target - report.pods);
    allowance.why = joined("the pods of other pools are not counted yet", enforcer_.why_uncounted_);
    return allowance;
  }
  if (!share_) return allowance;

  const int places = std::max(0, pods_for_now_ - report.pods);
  allowance.room = room();
  if (shared_for_ == report.wish) {
    allowance.kind = Allowance::Kind::decided;
    allowance.new_pods = places;
  }
  if (share_->bound) allowance.share = share_->pods;
  for (const OwedPlace& place : debt_.places) {
    if (place.due_at() <= enforcer_.runtime_.now()) allowance.places_owed.push_back(place.spent());
  }
  std::ranges::sort(allowance.places_owed, std::greater());
  if (places == 0 || report.costs.next.excess_over(allowance.room)) {
    const int fair = std::min(std::max(share_->pods, fair_share_), report.wish.target);
    allowance.below_share = std::max(0, fair - report.pods);
  }
  allowance.why = why_held_back(allowance);
  if (allowance.below_share > 0 && !allowance.why.empty())
    allowance.why += describe(enforcer_.room_holders_);
  return allowance;
}

Resources BudgetEnforcer::Account::room() const {
  const Budget& budget = enforcer_.budget_;
  Resources room = budget.total.resources - enforcer_.used_;
  room.lower_to(owner_.terms.limits.resources - owner_.used);
  room.raise_to({});
  return room;
}

std::string BudgetEnforcer::Account::why_held_back(const Allowance& allowance) const {
  const Budget& budget = enforcer_.budget_;
  const BudgetReport& report = *report_;
  const OwnerTerms& terms = owner_.terms;
  const int places = std::max(0, share_->pods - report.pods);
  if (share_->bound && (share_->pods < report.wish.target || places == 0)) {
    if (auto why = budget.rules_out(report.costs.next, terms)) return std::move(*why);
    if (share_->bound->is_by_schedulers) {
      return fmt::format(
          "{} has no room for one more scheduler with a worker, until another pool ends",
          describe(budget, terms, *share_->bound));
    }
    if (is_fresh_) {
      return fmt::format("{} is in use, and is shared anew once a target has stood for {}",
                         describe(budget, terms, *share_->bound),
                         format_age(LastingWish::patience));
    }
    return fmt::format("this pool's fair share of {} is {}",
                       describe(budget, terms, *share_->bound),
                       Resources(share_->pods, 0, 0, 0).describe(Resource::pods));
  }
  const Resources needed = report.costs.next * places;
  const auto lacking = needed.excess_over(allowance.room);
  if (!lacking) return "";
  const bool is_own_limit = (owner_.used + needed)[*lacking] > terms.limits.resources[*lacking];
  const Bound bound{is_own_limit ? Bound::Scope::per_user : Bound::Scope::total, *lacking};
  return "waiting for other pods to end, to keep within " + describe(budget, terms, bound);
}

}  // namespace podpool
