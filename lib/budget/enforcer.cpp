#include "budget/enforcer.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/invariant.hpp"

namespace podpool {
namespace {

// A review looks at every pool, so a stream of changes is taken in batches.
constexpr Duration rest_between_reviews = 10ms;
// A scheduler knows best which of its workers to give up, and is given this long to choose.
constexpr Duration time_to_choose = 3s;
// Shares that rest on guesses can move pods for nothing, but no slow pool may hold up the rest.
constexpr Duration patience_with_guesses = 5s;

}  // namespace

BudgetEnforcer::Account::Account(BudgetEnforcer& enforcer, Owner owner, std::string pool,
                                 std::function<void()> wake)
    : enforcer_(enforcer), key_(std::move(owner), std::move(pool)), wake_(std::move(wake)) {
  invariant(enforcer_.accounts_.emplace(key_, this).second, "a pool has one account");
  ++enforcer_.holdings_[key_.first].accounts;
}

BudgetEnforcer::Account::~Account() {
  if (statement_) enforcer_.book(key_.first, statement_->used * -1);
  if (--enforcer_.holdings_.at(key_.first).accounts == 0) enforcer_.holdings_.erase(key_.first);
  enforcer_.accounts_.erase(key_);
  enforcer_.shares_are_stale_ = true;
  enforcer_.review_soon();
}

Allowance BudgetEnforcer::Account::report(const BudgetReport& statement) {
  const auto before = std::exchange(statement_, statement);
  const Resources change = statement.used - (before ? before->used : Resources());
  enforcer_.book(key_.first, change);
  const bool asks_anew =
      !before || before->demand != statement.demand || before->is_guess != statement.is_guess;
  enforcer_.shares_are_stale_ |= asks_anew;
  if (asks_anew || (change * -1).excess_over({})) enforcer_.review_soon();
  return enforcer_.budget_.limits_pods() ? allowance(statement) : Allowance();
}

Allowance BudgetEnforcer::Account::allowance(const BudgetReport& statement) const {
  const Owner& owner = key_.first;
  const Budget& budget = enforcer_.budget_;
  if (enforcer_.stage_ != Stage::open) {
    return {.new_pods = 0, .in_force = false, .why = "the pods of other pools are not counted yet"};
  }
  if (!share_) return {.new_pods = 0, .in_force = false};

  const Resources& pod = statement.demand.pod;
  const Resources& by_owner = enforcer_.holdings_.at(owner).used;
  const int places = std::max(0, share_->pods - statement.pods);
  Allowance allowance{
      .new_pods = std::min(places, pods_that_fit(budget, owner, pod, enforcer_.used_, by_owner)),
      .in_force = !share_->bound || enforcer_.runtime_.now() >= in_force_at_};
  if (shared_for_ != statement.demand) allowance.new_pods = 0;
  if (share_->bound) allowance.share = share_->pods;
  if (share_->bound && (share_->pods < statement.demand.wanted || places == 0)) {
    allowance.why =
        budget.rules_out(pod, owner.kind == Owner::Kind::user)
            .value_or(fmt::format("this pool's fair share of {} is {}", describe(*share_->bound),
                                  Resources(share_->pods, 0, 0, 0).describe(Resource::pods)));
  } else if (const auto bound = bound_on(budget, owner, pod * places, enforcer_.used_, by_owner)) {
    allowance.why =
        fmt::format("waiting for other pods to end, to keep within {}", describe(*bound));
  }
  return allowance;
}

std::string BudgetEnforcer::Account::describe(const Bound& bound) const {
  const Budget& budget = enforcer_.budget_;
  if (bound.scope == Bound::Scope::total) {
    return "the budget of " + budget.total.resources.describe(bound.resource);
  }
  return fmt::format("each user's {}", budget.per_user.resources.describe(bound.resource));
}

BudgetEnforcer::BudgetEnforcer(Runtime& runtime, const Budget& budget)
    : runtime_(runtime), budget_(budget), alarm_(runtime.make_alarm([this] { review(); })) {}

void BudgetEnforcer::set_budget(const Budget& budget) {
  if (std::exchange(budget_, budget) == budget) return;
  shares_are_stale_ = true;
  for (const auto& entry : accounts_) {
    if (!budget.limits_pods()) entry.second->share_.reset();
    entry.second->wake_();
  }
  review_soon();
}

void BudgetEnforcer::on_all_pools_known() {
  if (stage_ == Stage::finding_pools) stage_ = Stage::counting_pods;
  review_soon();
}

void BudgetEnforcer::book(const Owner& owner, const Resources& change) {
  used_ += change;
  holdings_.at(owner).used += change;
}

void BudgetEnforcer::review_soon() {
  if (budget_.limits_pods()) alarm_->ring_by(std::max(runtime_.now(), rest_until_));
}

bool BudgetEnforcer::may_open() {
  bool any_guess = false;
  for (const auto& [key, account] : accounts_) {
    if (!account->statement_) return false;
    any_guess = any_guess || account->statement_->is_guess;
  }
  open_by_ = std::min(open_by_, runtime_.now() + patience_with_guesses);
  if (!any_guess || runtime_.now() >= open_by_) return true;
  alarm_->ring_by(open_by_);
  return false;
}

void BudgetEnforcer::review() {
  if (stage_ == Stage::counting_pods && may_open()) stage_ = Stage::open;
  if (stage_ != Stage::open || !budget_.limits_pods()) return;
  if (std::exchange(shares_are_stale_, false)) reallocate();

  const Instant now = runtime_.now();
  for (const auto& [key, account] : accounts_) {
    if (!account->share_ || !account->statement_) continue;
    const bool has_places = account->statement_->pods <
                            std::min(account->share_->pods, account->statement_->demand.useful);
    const bool comes_in_force = account->in_force_at_ != Instant() && account->in_force_at_ <= now;
    if (comes_in_force) account->in_force_at_ = Instant();
    if (has_places || comes_in_force) account->wake_();
    if (account->in_force_at_ > now) alarm_->ring_by(account->in_force_at_);
  }
  rest_until_ = now + rest_between_reviews;
}

void BudgetEnforcer::reallocate() {
  std::vector<Bid> bids;
  std::vector<Account*> bidders;
  for (const auto& [key, account] : accounts_) {
    if (!account->statement_) continue;
    const BudgetReport& statement = *account->statement_;
    bids.push_back(
        {&key.first, statement.demand, account->share_ ? account->share_->pods : statement.pods});
    bidders.push_back(account);
  }
  const std::vector<Share> shares = allocate(budget_, bids);
  for (std::size_t i = 0; i < shares.size(); ++i) {
    Account& account = *bidders[i];
    account.shared_for_ = bids[i].demand;
    if (account.share_ == shares[i]) continue;
    // Further cuts do not put it off, or a shifting share would never be enforced.
    if (shares[i].bound && shares[i].pods < bids[i].held && account.in_force_at_ == Instant()) {
      account.in_force_at_ = runtime_.now() + time_to_choose;
    }
    account.share_ = shares[i];
    account.wake_();
  }
}

}  // namespace podpool
