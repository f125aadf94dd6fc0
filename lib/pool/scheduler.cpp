#include "pool/scheduler.hpp"

namespace podpool {
namespace {

Failure end_of(const Worker& scheduler, WallTime now) {
  const Pod& pod = scheduler.pod;
  if (pod.finished() && scheduler.departure.manner == Departure::Manner::finished) {
    const char* plain = pod.phase == Phase::failed ? "Failed" : "Completed";
    return {pod.name, pod.reason.empty() ? plain : pod.reason, pod.message,
            pod.disrupted ? std::nullopt : pod.exit_code, now};
  }
  if (pod.disrupted) {
    return {pod.name, "Evicted", "the cluster took its pod, as when a node is drained or lost",
            std::nullopt, now};
  }
  return {pod.name, "Deleted", "its pod was deleted", std::nullopt, now};
}

Instant start_deadline(const Worker& scheduler, const PoolPolicy& policy) {
  const bool is_starting = !scheduler.has_run() && scheduler.pod.waiting != Reason::gated;
  return is_starting && policy.startup_timeout ? scheduler.first_seen + *policy.startup_timeout
                                               : never;
}

}  // namespace

SchedulerView view_scheduler(const SchedulerRecord& record, const PoolState& state,
                             const Moment& at) {
  using enum SchedulerPhase;
  if (record.pod.empty()) return {waiting};
  const Worker* pod = state.roster().find(record.pod);
  const bool has_run = !record.uid.empty();
  const SchedulerPhase alive = has_run ? running : pending;
  if (!state.view_is_whole()) return {alive, pod};
  if (has_run && (pod == nullptr || pod->pod.uid != record.uid)) {
    return {ended, nullptr,
            Failure{record.pod, "Deleted", "its pod is gone", std::nullopt, at.wall}};
  }
  if (pod == nullptr) return {state.launches().contains(record.pod) ? pending : waiting};
  if (!pod->occupies()) return {ended, pod, end_of(*pod, at.wall)};
  if (has_run || at.now < start_deadline(*pod, state.policy())) return {alive, pod};
  return {ended, pod,
          Failure{record.pod, "StartupTimeout", state.why_waiting(*pod).message, std::nullopt,
                  at.wall}};
}

Ending ending_for(const Failure& end) {
  if (end.exit_code == 0) return {.reason = EndReason::scheduler_closed};
  std::string detail = end.reason;
  if (end.exit_code) detail += ", exit code " + std::to_string(*end.exit_code);
  if (!end.message.empty())
    detail += (end.exit_code ? "; its last words were\n" : ": ") + end.message;
  return {.reason = EndReason::scheduler_failed, .detail = std::move(detail)};
}

void forget_scheduler_calls(Intent& intent) {
  intent.target = 0;
  intent.ttl = {};
  intent.busy_in_force = false;
  intent.working.reset();
}

Plan plan_scheduler(const SchedulerRecord& record, const PoolState& state, Instant now) {
  if (!state.view_is_whole()) return {};
  PlanBuilder plan(state, now);
  const Roster& roster = state.roster();
  for (const Worker* pod : roster.all()) {
    if (pod->pod.name == record.pod) {
      plan.wake_at(start_deadline(*pod, state.policy()));
    } else if (!pod->is_gone() && !pod->pod.terminating && pod->removal == Removal::none) {
      plan.remove(*pod, DeleteReason::retired);
    }
  }
  const bool is_unmade =
      !record.pod.empty() && record.uid.empty() && roster.find(record.pod) == nullptr;
  const bool is_first = state.launches().size() == 0 && roster.requested()[Resource::pods] == 0 &&
                        plan.start_room() > 0;
  if (is_unmade && (is_first || state.launches().uncertain().contains(record.pod))) {
    plan.create({.name = record.pod, .purpose = Creation::Purpose::scheduler});
  }
  return std::move(plan).finish();
}

}  // namespace podpool
