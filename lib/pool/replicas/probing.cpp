#include "pool/replicas/probing.hpp"

#include "pool/replicas/leaving.hpp"

namespace podpool {
namespace {

bool may_be_chosen(const Worker* worker, const ReplicasState& state) {
  if (worker == nullptr || !worker->may_be_spared()) return false;
  const int could_stay = state.roster().counts().staying + state.replicas().counts().recallable;
  return worker->is_leaving() || !worker->was_ready() ||
         state.replicas().verdict(*worker).reason_to_leave || could_stay > state.target();
}

class ProbingBuilder {
 public:
  ProbingBuilder(const ReplicasState& state, Instant now)
      : state_(state), answers_(state.busy_answers()), now_(now) {}

  /// For a step that takes the worker for idle. If it must wait, the worker is asked.
  bool holds_back(const Worker& worker) {
    if (!worker.may_be_spared()) return false;
    if (answers_.has_just_said_idle(worker.pod.name, now_)) {
      relied_on_.insert(&worker);
      return false;
    }
    ask(worker);
    return true;
  }

  void ask(const Worker& worker) {
    if (has_room() && !answers_.is_being_asked(worker.pod.name) &&
        std::ranges::count(probing_.to_ask, &worker) == 0) {
      probing_.to_ask.push_back(&worker);
    }
  }

  [[nodiscard]] bool has_room() const { return std::ssize(probing_.to_ask) < answers_.room(); }

  Probing finish() && {
    // An idle worker may take a task at any time, so its answer serves one step at most.
    for (std::string& name : answers_.idle()) {
      const Worker* worker = state_.roster().find(name);
      if (!relied_on_.contains(worker) && (worker == nullptr || !worker->delete_is_in_flight()))
        probing_.to_forget.push_back(std::move(name));
    }
    // These show in the status, so they go as soon as they can.
    for (const auto& entry : answers_.unclear()) {
      if (!may_be_chosen(state_.roster().find(entry.first), state_))
        probing_.to_forget.push_back(entry.first);
    }
    ask_the_busy_again();
    return std::move(probing_);
  }

 private:
  void ask_the_busy_again() {
    for (const auto& [when, name] : answers_.to_ask_again()) {
      if (when > now_) probing_.next_pass = when;
      // Without room, an answer brings the next pass.
      if (when > now_ || !has_room()) return;
      const Worker* worker = state_.roster().find(name);
      if (may_be_chosen(worker, state_)) {
        ask(*worker);
      } else {
        probing_.to_forget.push_back(name);
      }
    }
  }

  const ReplicasState& state_;
  const BusyAnswers& answers_;
  Instant now_;
  std::set<const Worker*> relied_on_;
  Probing probing_;
};

}  // namespace

BusyAnswer judge_answer(const BusyAnswer& answer, const Worker* worker, const PoolPolicy& policy,
                        Instant now) {
  if (worker == nullptr) return {BusyAnswer::Kind::idle};
  if (answer.kind != BusyAnswer::Kind::unclear) return answer;
  const bool hangs_in_its_start = policy.startup_timeout && !worker->was_ready() &&
                                  now >= worker->first_seen + *policy.startup_timeout;
  return !worker->pod.is_known_to_run() || hangs_in_its_start ? BusyAnswer{BusyAnswer::Kind::idle}
                                                              : answer;
}

Probing hold_for_probes(Plan& plan, const ReplicasState& state, const std::set<std::string>& others,
                        const Moment& at) {
  ProbingBuilder probing(state, at.now);
  std::erase_if(plan.releases, [&](const Worker* worker) { return probing.holds_back(*worker); });
  std::erase_if(plan.deletes, [&](const auto& step) { return probing.holds_back(*step.worker); });
  // One that is not running yet may be by the time that the delete arrives.
  for (Plan::Delete& step : plan.deletes) {
    if (step.reason == DeleteReason::shrink && !step.worker->pod.is_known_to_run())
      step.precondition = Plan::Precondition::unchanged;
  }
  for (const LeaveStep& step : planned_leave_steps(state, at.wall)) {
    if (step.leave && !step.worker->is_busy()) probing.holds_back(*step.worker);
  }
  for (auto name = others.begin(); name != others.end() && probing.has_room(); ++name) {
    if (const Worker* worker = state.roster().find(*name)) probing.ask(*worker);
  }
  return std::move(probing).finish();
}

}  // namespace podpool
