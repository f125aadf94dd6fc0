#include "pool/replicas/replicas_state.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "pool/replicas/leave_reasons.hpp"

namespace podpool {

int ReplicasState::clamp(std::int64_t target, const std::optional<Goal>& goal) const {
  if (goal)
    target = std::clamp<std::int64_t>(
        target, goal->minimum, goal->maximum.value_or(std::max(goal->minimum, policy().max)));
  return static_cast<int>(std::clamp<std::int64_t>(target, policy().min, policy().max));
}

int ReplicasState::running_floor() const {
  return within_share(std::max(target_, higher_targets_.empty() ? 0 : higher_targets_[0].target));
}

void ReplicasState::set_policy(const PoolPolicy& fresh, Instant now) {
  const PoolPolicy old = policy();
  PoolState::set_policy(fresh, now);
  if (fresh.shrink_delay < old.shrink_delay) {
    for (HigherTarget& held : higher_targets_) held.until -= old.shrink_delay - fresh.shrink_delay;
  }
  if (started_) set_target(wanted_, now);
  if (fresh == old) return;
  if (fresh.variants != old.variants) {
    rooms_.assign(fresh.variants.size(), {});
    best_found_ = max_variants;
  }
  for (const Worker* worker : roster_.all()) rederive(*worker);
}

void ReplicasState::start(const Intent& intent, const Moment& at) {
  for (const auto& [name, retirement] : intent.retired) {
    const auto age = std::max(at.wall - retirement.at, Duration());
    if (age < departure_memory && roster_.find(name) == nullptr) {
      remember_departed({.name = name, .uid = retirement.uid, .ip = retirement.ip}, at.now - age);
    }
  }
  adopt(intent, at);
  started_ = true;
  // How long the target has stood is not stored, so the delay starts anew.
  hold_running(roster_.counts().staying, at.now);

  // Those that ended unobserved left a gap only as far as the pool now has one.
  int gap = target_ - roster_.counts().staying;
  for (const Worker* worker : roster_.all()) {
    if (!worker->has_left() || worker->is_retired()) continue;
    using enum Departure::Vacancy;
    const bool surplus = worker->departure.manner == Departure::Manner::deleted || gap-- <= 0;
    roster_.edit(*worker, [&](Worker& entry) {
      entry.departure.vacancy = surplus ? was_surplus : left_a_gap;
    });
  }
}

void ReplicasState::adopt(const Intent& intent, const Moment& at) {
  latest_ = at;
  goal_ = intent.goal;
  adopt_scheduler(intent.scheduler);
  adopt_leaves(intent);
  for (const auto& [name, retirement] : intent.retired) {
    const Worker* worker = roster_.find(name);
    if (worker == nullptr || worker->is_retired() || worker->pod.uid != retirement.uid) continue;
    if (worker->departure.blame == Departure::Blame::the_template) crash_loop_.pardon_one();
    roster_.edit(*worker, [](Worker& entry) { entry.claim = Claim::retired; });
  }
  set_target(intent.target, at.now);
}

void ReplicasState::adopt_scheduler(const SchedulerRecord& record) {
  const std::uint64_t scheduler = stable_hash(record.pod);
  if (std::exchange(scheduler_, scheduler) == scheduler) return;
  for (const Worker* worker : roster_.all()) {
    if (!worker->is_gone() && worker->pod.made_for != 0) rederive(*worker);
  }
}

void ReplicasState::adopt_leaves(const Intent& intent) {
  std::set<std::string> names = std::exchange(with_leave_, {});
  for (const auto& entry : intent.leaving) with_leave_.insert(entry.first);
  names.insert(with_leave_.begin(), with_leave_.end());
  for (const std::string& name : names) {
    const Worker* worker = roster_.find(name);
    if (worker == nullptr || !worker->occupies()) continue;
    const auto stored = intent.leaving.find(name);
    std::optional<Leave> leave;
    if (stored != intent.leaving.end() && stored->second.uid == worker->pod.uid)
      leave = stored->second.leave;
    if (leave == replicas_.verdict(*worker).leave) continue;
    roster_.edit(*worker, [&](Worker& entry) {
      replicas_.set_verdict(entry, {leave});
      update(entry);
    });
  }
}

void ReplicasState::set_target(int target, Instant now) {
  wanted_ = target;
  const int old = std::exchange(target_, clamp(target));
  if (target_ < old) hold_running(old, now);
}

void ReplicasState::hold_running(int count, Instant now) {
  if (policy().shrink_delay == 0s) return;
  while (!higher_targets_.empty() && higher_targets_.back().target <= count) {
    higher_targets_.pop_back();
  }
  higher_targets_.push_back({count, now + policy().shrink_delay});
}

void ReplicasState::protect(const BusyList& busy) {
  BusyList both = busy_;
  both.add(busy, roster_);
  set_busy(std::move(both));
}

void ReplicasState::set_busy(BusyList busy) {
  if (busy == busy_) return;
  busy_ = std::move(busy);
  for (const Worker* worker : roster_.all()) {
    if (!worker->is_gone() && worker->is_busy() != is_said_to_be_busy(*worker)) rederive(*worker);
  }
}

void ReplicasState::on_busy_answer(const std::string& name, const BusyAnswer& answer, Instant now) {
  using enum BusyAnswers::Urgency;
  const Worker* worker = roster_.find(name);
  const bool is_leaving = worker != nullptr && worker->is_leaving();
  busy_answers_.on_answer(name, answer, is_leaving ? awaited : surplus, now);
  rederive_claim(name);
}

void ReplicasState::forget_busy_answer(const std::string& name) {
  busy_answers_.forget(name);
  rederive_claim(name);
}

void ReplicasState::forget_busy_answers() {
  const auto names = std::exchange(busy_answers_, {}).busy();
  for (const std::string& name : names) rederive_claim(name);
}

bool ReplicasState::is_said_to_be_busy(const Worker& worker) const {
  return busy_.covers(worker) || busy_answers_.is_busy(worker.pod.name);
}

void ReplicasState::rederive_claim(const std::string& name) {
  const Worker* worker = roster_.find(name);
  if (worker != nullptr && !worker->is_gone()) rederive(*worker);
}

void ReplicasState::derive(Worker& worker) {
  const Pod& pod = worker.pod;
  // Whatever it is doing, it does for a scheduler that has ended.
  if (pod.made_for != 0 && scheduler_ && pod.made_for != *scheduler_) worker.claim = Claim::retired;
  if (!worker.is_retired()) {
    worker.claim = is_said_to_be_busy(worker) ? Claim::busy : Claim::idle;
  }
  worker.rank = policy().variant_named(pod.variant);
  // A pod that someone else made has no hash, and is not ours to call outdated.
  worker.outdated = pod.template_hash != 0 && pod.template_hash != policy().hash_of(worker.rank);
  replicas_.set_verdict(
      worker, review(worker, replicas_.verdict(worker).leave, policy(), best_found_, latest_));
}

void ReplicasState::rederive(const Worker& worker) {
  roster_.edit(worker, [&](Worker& entry) { update(entry); });
}

Departure::Vacancy ReplicasState::vacancy_now() const {
  using enum Departure::Vacancy;
  return roster_.counts().staying >= target_ ? was_surplus : left_a_gap;
}

void ReplicasState::advance(const Moment& at) {
  std::erase_if(higher_targets_, [&](const HigherTarget& held) { return held.until <= at.now; });
  PoolState::advance(at);
  if (busy_.pending_until() <= at.now) set_busy(busy_.without_pending());
  // A copy, because a lack reviews every worker.
  for (const Worker* worker : Roster::Queue(replicas_.stuck())) {
    if (rooms_.at(worker->rank).is_news(worker->first_seen)) {
      note_lack(worker->rank, {worker->pod.waiting, worker->pod.message}, at);
    }
  }
}

Instant ReplicasState::next_deadline() const {
  const Instant held_until = higher_targets_.empty() ? never : higher_targets_.front().until;
  return std::min({held_until, busy_.pending_until(), PoolState::next_deadline()});
}

}  // namespace podpool
