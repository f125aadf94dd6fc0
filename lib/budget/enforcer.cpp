#include "budget/enforcer.hpp"

#include <algorithm>

#include "base/invariant.hpp"

namespace podpool {
namespace {

// A review looks at every pool, so a stream of changes is taken in batches.
constexpr Duration rest_between_reviews = 10ms;
// How often a wish that is held back is looked at, to see whether it has lasted.
constexpr Duration fresh_wish_interval = 250ms;
// Shares that rest on guesses can move pods for nothing, but no slow pool may hold up the rest.
constexpr Duration patience_with_guesses = 5s;

Tiers tiers_of(const BudgetReport& report, int lasting_target) {
  const Wish& wish = report.wish;
  const bool has_lasted = lasting_target >= wish.target;
  const int settled = has_lasted ? wish.useful : std::max(lasting_target, report.pods);
  return {wish.min,    wish.fixed, std::min(wish.target, settled), std::min(wish.useful, settled),
          wish.useful, wish.spare};
}

/// The shares as they would be if every pod could be taken back.
std::vector<Share> fair_shares(const Budget& budget, std::vector<Bid> bids,
                               const std::vector<Share>& shares) {
  const auto has_fixed = [](const Bid& bid) { return bid.tiers.fixed > 0; };
  if (std::ranges::none_of(bids, has_fixed)) return shares;
  for (Bid& bid : bids) bid.tiers.fixed = 0;
  return allocate(budget, bids);
}

}  // namespace

BudgetEnforcer::Account::Account(BudgetEnforcer& enforcer, Owner owner, std::string pool,
                                 std::function<void()> wake)
    : enforcer_(enforcer),
      key_(std::move(owner), std::move(pool)),
      owner_(enforcer.owners_[key_.first]),
      wake_(std::move(wake)) {
  invariant(enforcer_.accounts_.emplace(key_, this).second, "a pool has one account");
  ++owner_.accounts;
}

BudgetEnforcer::Account::~Account() {
  if (report_) enforcer_.book(owner_, report_->used * -1);
  if (--owner_.accounts == 0) enforcer_.owners_.erase(key_.first);
  enforcer_.accounts_.erase(key_);
  enforcer_.reallocate_at_ = {};
  enforcer_.review_soon();
}

void BudgetEnforcer::Account::set_terms(const OwnerTerms& terms) {
  if (std::exchange(owner_.terms, terms) == terms) return;
  enforcer_.reallocate_at_ = {};
  enforcer_.review_soon();
}

Allowance BudgetEnforcer::Account::report(const BudgetReport& report) {
  const Instant now = enforcer_.runtime_.now();
  const auto before = std::exchange(report_, report);
  const Resources change = report.used - (before ? before->used : Resources());
  enforcer_.book(owner_, change);
  if (!report.is_guess) lasting_.record(report.wish.target, now);
  if (enforcer_.give_up_at_ == never) enforcer_.on_outage_ended();
  if (!enforcer_.budget_.limits_pods()) return {};

  // Places that were given up are the oldest ones.
  const int given_up = before ? before->counted - report.counted : 0;
  debt_.places.erase(
      debt_.places.begin(),
      debt_.places.begin() + std::clamp(given_up, 0, static_cast<int>(debt_.places.size())));

  const bool asks_anew = !before || before->wish != report.wish || before->costs != report.costs ||
                         before->is_guess != report.is_guess;
  if (asks_anew) enforcer_.reallocate_at_ = {};
  if (asks_anew || (change * -1).excess_over({}) || report.pods < before->pods || given_up > 0 ||
      debt_.places.size() < count_owed()) {
    enforcer_.review_soon();
  }
  return allowance();
}

std::size_t BudgetEnforcer::Account::count_owed() const {
  if (!report_ || !share_ || !share_->bound) return 0;
  return static_cast<std::size_t>(
      std::max(0, report_->counted - std::max(share_->pods, report_->wish.fixed)));
}

BudgetEnforcer::BudgetEnforcer(Runtime& runtime, Budget budget)
    : runtime_(runtime),
      budget_(std::move(budget)),
      alarm_(runtime.make_alarm([this] { review(); })) {}

void BudgetEnforcer::set_budget(const Budget& budget) {
  if (std::exchange(budget_, budget) == budget) return;
  if (!budget.limits_pods()) {
    room_holders_ = {};
    for (const auto& [key, account] : accounts_) {
      account->share_.reset();
      account->debt_ = {};
    }
  }
  reallocate_at_ = {};
  wake_all();
  review_soon();
}

void BudgetEnforcer::on_all_pools_known() {
  if (stage_ == Stage::finding_pools) stage_ = Stage::counting_pods;
  review_soon();
}

void BudgetEnforcer::on_cannot_count(const std::string& cause) {
  if (is_open() || !why_uncounted_.empty()) return;
  why_uncounted_ = cause;
  if (budget_.limits_pods()) wake_all();
}

void BudgetEnforcer::on_outage_ended() {
  give_up_at_ = runtime_.now() + patience_with_uncounted;
  review_soon();
}

void BudgetEnforcer::book(OwnerUse& owner, const Resources& change) {
  used_ += change;
  owner.used += change;
}

void BudgetEnforcer::review_soon() {
  if (budget_.limits_pods())
    alarm_->ring_by(std::max(runtime_.now(), reviewed_at_ + rest_between_reviews));
}

void BudgetEnforcer::wake_all() {
  for (const auto& entry : accounts_) entry.second->wake_();
}

bool BudgetEnforcer::is_all_counted() {
  bool any_guess = false;
  for (const auto& [key, account] : accounts_) {
    if (!account->report_) return false;
    any_guess = any_guess || account->report_->is_guess;
  }
  open_by_ = std::min(open_by_, runtime_.now() + patience_with_guesses);
  if (!any_guess || runtime_.now() >= open_by_) return true;
  alarm_->ring_by(open_by_);
  return false;
}

void BudgetEnforcer::review() {
  if (stage_ == Stage::counting_pods && is_all_counted()) stage_ = Stage::all_counted;
  if (!budget_.limits_pods()) return;
  if (!is_open()) return alarm_->ring_by(give_up_at_);
  const Instant now = runtime_.now();
  if (now >= reallocate_at_) reallocate();
  divide_free_room();
  update_debts();

  room_holders_ = {};
  for (const auto& [key, account] : accounts_) {
    if (!account->share_ || !account->report_) continue;
    const BudgetReport& report = *account->report_;
    room_holders_.terminating += static_cast<int>(report.used[Resource::pods]) - report.pods;
    room_holders_.busy +=
        std::max(0, report.pods - std::max(account->share_->pods, report.wish.fixed));
    room_holders_.blocks += std::max(0, report.wish.fixed - account->fair_share_);

    const int share = std::max(account->share_->pods, account->fair_share_);
    bool must_wake = report.pods < std::min(share, std::max(report.wish.useful, report.wish.spare));
    for (const OwedPlace& place : account->debt_.places) {
      must_wake = must_wake || (place.due_at() <= now && place.due_at() > reviewed_at_);
      if (place.due_at() > now) alarm_->ring_by(place.due_at());
    }
    if (must_wake) account->wake_();
  }
  alarm_->ring_by(reallocate_at_);
  reviewed_at_ = now;
}

void BudgetEnforcer::reallocate() {
  const Instant now = runtime_.now();
  std::vector<Bid> bids;
  std::vector<Account*> bidders;
  for (const auto& [key, account] : accounts_) {
    if (!account->report_) continue;
    const BudgetReport& report = *account->report_;
    bids.push_back({&key.first, tiers_of(report, account->lasting_.at(now)), report.costs,
                    account->share_ ? account->share_->pods : report.pods, account->owner_.terms});
    if (report.wish.worker) bids.back().scheduler = {*report.wish.worker, account->number_};
    bidders.push_back(account);
  }
  const std::vector<Share> shares = allocate(budget_, bids);
  const std::vector<Share> fair = fair_shares(budget_, bids, shares);

  reallocate_at_ = never;
  for (std::size_t i = 0; i < shares.size(); ++i) {
    Account& account = *bidders[i];
    const Wish& wish = account.report_->wish;

    const bool is_fresh = shares[i].bound && bids[i].tiers.target < wish.target;
    if (is_fresh) reallocate_at_ = now + fresh_wish_interval;
    const bool is_same = account.share_ == shares[i] && account.shared_for_ == wish &&
                         account.is_fresh_ == is_fresh && account.fair_share_ == fair[i].pods;
    if (is_same) continue;
    account.share_ = shares[i];
    account.shared_for_ = wish;
    account.is_fresh_ = is_fresh;
    account.fair_share_ = fair[i].pods;
    account.wake_();
  }
}

/// Room comes free little by little, and goes first to the owner who has least. Otherwise one that
/// is quick could have its whole share while another has nothing.
void BudgetEnforcer::divide_free_room() {
  std::vector<Bid> bids;
  std::vector<std::pair<Account*, std::size_t>> waiting;  // Each with its bid.
  for (const auto& [key, account] : accounts_) {
    if (!account->share_) continue;
    const BudgetReport& report = *account->report_;
    const int share = account->pods_for_now_ = account->share_->pods;
    const int places = std::max(0, share - report.pods);
    // The tiers: the pods that are there, terminating or not; a minimum; the rest of the share.
    const auto there = static_cast<int>(report.used[Resource::pods]);
    const int minimum = std::clamp(report.wish.min - report.pods, 0, places);
    if (places > 0) waiting.emplace_back(account, bids.size());
    bids.push_back({&key.first,
                    {there, there + minimum, there + places},
                    {report.costs.next, report.used},
                    there,
                    account->owner_.terms});
  }
  if (waiting.empty()) return;
  const std::vector<Share> now = allocate(budget_, bids);
  for (const auto& [account, bid] : waiting) {
    account->pods_for_now_ = account->report_->pods + now[bid].pods - bids[bid].held;
  }
}

void BudgetEnforcer::update_debts() {
  std::map<OwnerUse*, std::vector<PoolDebt*>> debts;
  for (const auto& [key, account] : accounts_) {
    const std::size_t count = account->debt_.count = account->count_owed();
    if (count == 0 && account->debt_.places.empty()) continue;
    debts[&account->owner_].push_back(&account->debt_);
    if (count != account->debt_.places.size()) account->wake_();
  }
  for (const auto& [owner, pools] : debts) update_owed_places(pools, runtime_.now());
}

}  // namespace podpool
