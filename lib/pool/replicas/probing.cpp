#include "pool/replicas/probing.hpp"

namespace podpool {
namespace {

bool may_be_chosen(const Worker& worker, const ReplicasState& state) {
  const int could_stay = state.roster().counts().staying + state.replicas().counts().recallable;
  return needs_probe(worker) &&
         (worker.is_leaving() || !worker.was_ready() ||
          state.replicas().verdict(worker).reason_to_leave || could_stay > state.target());
}

}  // namespace

bool needs_probe(const Worker& worker) {
  const bool is_up = worker.pod.phase == Phase::running || worker.pod.has_started;
  const bool is_protected = worker.occupies() || (worker.is_leaving() && worker.is_held());
  return is_up && is_protected && !worker.is_retired() && worker.exit != Exit::at_once;
}

Probing hold_for_probes(Plan& plan, const ReplicasState& state, Instant now) {
  const ProbeAnswers& answers = state.probe_answers();
  Probing probing;
  std::set<std::string> going;
  const auto must_wait = [&](const Worker* worker) {
    const std::string& name = worker->pod.name;
    if (!needs_probe(*worker)) return false;
    if (answers.is_idle(name, now)) return !going.insert(name).second;
    if (!answers.is_being_asked(name) && std::ssize(probing.to_ask) < answers.room())
      probing.to_ask.push_back(worker);
    return true;
  };
  std::erase_if(plan.deletes, [&](const Plan::Delete& step) { return must_wait(step.worker); });
  std::erase_if(plan.releases, must_wait);
  // One that is not running yet may be by the time that the delete arrives.
  for (Plan::Delete& step : plan.deletes) {
    if (step.reason == DeleteReason::shrink && !needs_probe(*step.worker))
      step.precondition = Plan::Precondition::unchanged;
  }

  for (std::string& name : answers.idle()) {
    const Worker* worker = state.roster().find(name);
    if (!going.contains(name) && (worker == nullptr || !worker->delete_is_in_flight()))
      probing.to_forget.push_back(std::move(name));
  }
  // These show in the status, so they go as soon as they can.
  for (const auto& entry : answers.unclear()) {
    const Worker* worker = state.roster().find(entry.first);
    if (worker == nullptr || !may_be_chosen(*worker, state))
      probing.to_forget.push_back(entry.first);
  }
  for (const auto& [when, name] : answers.to_ask_again()) {
    if (when > now) probing.next_pass = when;
    // Without room, an answer brings the next pass.
    if (when > now || std::ssize(probing.to_ask) >= answers.room()) break;
    const Worker* worker = state.roster().find(name);
    if (worker != nullptr && may_be_chosen(*worker, state)) {
      probing.to_ask.push_back(worker);
    } else {
      probing.to_forget.push_back(name);
    }
  }
  return probing;
}

}  // namespace podpool
