#include "pool/replicas/requests.hpp"

#include <algorithm>

#include "pool/intent_format.hpp"
#include "pool/replicas/naming.hpp"

namespace podpool {
namespace {

// They let a repeated request get the same answer after a restart. Each is in every write.
constexpr std::size_t completed_retirements_kept = 200;

const Worker* retiree(const Roster& roster, std::string_view name, const Retirement& retirement) {
  const Worker* worker = roster.find(name);
  return worker != nullptr && worker->pod.uid == retirement.uid ? worker : nullptr;
}

/// How far the pool is above its target, once the retirements on record are carried out.
int surplus_of(const Intent& intent, const ReplicasState& state) {
  int staying = state.roster().counts().staying;
  for (const auto& [name, retirement] : intent.retired) {
    const Worker* worker = retiree(state.roster(), name, retirement);
    if (worker != nullptr && worker->stays()) --staying;
  }
  return staying - state.clamp(intent.target);
}

bool named_before(const Intent& intent, const Worker& worker) {
  const auto record = intent.retired.find(worker.pod.name);
  return worker.is_retired() ||
         (record != intent.retired.end() && record->second.uid == worker.pod.uid);
}

/// Whether naming this worker lowers the target. One that uses up `surplus` does not.
bool departure_counts(const Worker& worker, int& surplus, Instant now) {
  if (worker.has_left()) {
    const Departure& departure = worker.departure;
    return departure.vacancy == Departure::Vacancy::left_a_gap &&
           departure.at > now - departure_memory;
  }
  if (worker.is_leaving()) return true;
  if (!worker.stays()) return worker.delete_reason != DeleteReason::shrink;
  return surplus-- <= 0;
}

/// Returns how many departures count.
int retire(Intent& intent, const std::vector<std::string>& names, const ReplicasState& state,
           const Moment& at, ScaleEffect& outcome) {
  int surplus = surplus_of(intent, state);
  int counted = 0;
  for (const std::string& name : names) {
    const auto meant = workers_named(state.roster(), name, at.now);
    if (meant.size() != 1) {
      (meant.empty() ? outcome.unknown : outcome.ambiguous).push_back(name);
      continue;
    }
    const Worker& worker = *meant.front();
    outcome.removed.push_back(name);
    if (named_before(intent, worker)) continue;
    if (departure_counts(worker, surplus, at.now)) ++counted;
    intent.retired[worker.pod.name] = {worker.pod.uid, worker.pod.ip, at.wall};
    outcome.changed = true;
  }
  return counted;
}

bool fits(Intent intent, const Roster& roster, WallTime now) {
  forget_old_retirements(intent, roster, now);
  std::size_t bytes = 0;
  for (const auto& [name, retirement] : intent.retired) bytes += stored_size(name, retirement);
  return bytes <= max_stored_bytes;
}

template <class T>
void assign(T& field, const T& value, bool& changed) {
  changed = std::exchange(field, value) != value || changed;
}

}  // namespace

Result<ScaleEffect, Refusal> apply_scale(Intent& intent, const ScaleRequest& request,
                                         const ReplicasState& state, const Moment& at) {
  ScaleEffect outcome;
  const auto clamp = [&](std::int64_t pods) { return state.clamp(pods, intent.goal); };
  std::int64_t target = clamp(intent.target);
  if (!request.retire.empty()) {
    Intent draft = intent;
    const int departures = retire(draft, request.retire, state, at, outcome);
    if (!state.policy().follows_demand) target -= departures;
    if (!fits(draft, state.roster(), at.wall)) {
      return Refusal{Refusal::Kind::full,
                     "workers: too many retirements are under way to store; name about 10,000 at "
                     "a time, and the rest once those are gone"};
    }
    intent = std::move(draft);
  }
  if (request.goal) assign(intent.goal, request.goal, outcome.changed);
  if (request.at_least) target = std::max(target, *request.at_least);
  if (request.target) target = *request.target;
  if (const auto asked = request.target ? request.target : request.at_least;
      asked && clamp(*asked) != *asked) {
    outcome.requested = asked;
  }

  assign(intent.target, clamp(target), outcome.changed);
  if (request.ttl) assign(intent.ttl, *request.ttl, outcome.changed);
  if (request.busy) assign(intent.busy_in_force, !request.busy->empty(), outcome.changed);
  if (request.working) {
    // It changes often, and is worth a write of its own only where it can end the pool.
    const bool is_new = std::exchange(intent.working, request.working) != request.working;
    if (is_new && state.policy().idle_timeout) outcome.changed = true;
  }
  if (request.caller && record_call(intent.hold, *request.caller)) outcome.changed = true;
  return outcome;
}

bool apply_ttl_expiry(Intent& intent, const PoolPolicy& policy) {
  bool changed = false;
  if (!policy.follows_demand) assign(intent.target, policy.min, changed);
  assign(intent.busy_in_force, false, changed);
  assign(intent.working, {}, changed);
  return changed;
}

void forget_old_retirements(Intent& intent, const Roster& roster, WallTime now) {
  std::vector<decltype(intent.retired)::iterator> completed;
  for (auto entry = intent.retired.begin(); entry != intent.retired.end(); ++entry) {
    const Worker* worker = retiree(roster, entry->first, entry->second);
    // One that is not marked yet is part of the very write that is being prepared.
    if (worker == nullptr || (worker->is_gone() && worker->is_retired()))
      completed.push_back(entry);
  }
  std::ranges::sort(completed, std::greater(),
                    [](auto entry) { return std::tie(entry->second.at, entry->first); });
  for (std::size_t i = 0; i < completed.size(); ++i) {
    if (i >= completed_retirements_kept || now - completed[i]->second.at > departure_memory) {
      intent.retired.erase(completed[i]);
    }
  }
}

Intent first_intent(const ReplicasState& state) {
  return {.target = state.clamp(std::max(state.roster().counts().staying, state.policy().initial))};
}

}  // namespace podpool
