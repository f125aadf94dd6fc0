// What the cluster does to a pool: lists, watch events, and the replies to our writes.
#include <fmt/core.h>

#include "base/invariant.hpp"
#include "pool/pool_state.hpp"

namespace podpool {
namespace {

constexpr std::size_t failures_kept = 10;
constexpr Duration postponement_after_mishap = 500ms;
constexpr Duration postponement_after_refusal = 10s;
// The hook ends by itself in the end, so a release is not worth trying for ever.
constexpr int release_tries = 4;
constexpr Duration pause_between_releases = 500ms;
// The quota's count lags a little behind a deletion.
constexpr Duration quota_release_time = 1s;

std::string describe(const Failure& failure) {
  return fmt::format("{} ended soon after it was created: {}", failure.name, failure.cause());
}

Failure failure_of(const Pod& pod, bool timed_out, WallTime time) {
  Failure failure{pod.name, pod.reason, pod.message, pod.exit_code, time};
  if (timed_out) {
    failure.reason = "StartupTimeout";
    failure.message = pod.message.empty() ? pod.reason : pod.message;
  } else if (!pod.finished()) {
    failure.reason = "Deleted";
    failure.message = "something else deleted it before it ran";
  } else if (failure.reason.empty()) {
    failure.reason = pod.phase == Phase::failed ? "Failed" : "Completed";
  }
  return failure;
}

/// Whether `pod` is the first to show that someone else is deleting a worker that we wanted.
bool is_eviction(const Worker& worker, const Pod& pod) {
  // A worker can get work before its kubelet has reported that it runs. One with the drain hook
  // can still be kept if that shows later.
  const bool may_work = worker.is_busy() || (pod.grace_seconds && !pod.node.empty());
  const bool works = pod.phase == Phase::running || (!pod.finished() && may_work);
  if (!pod.terminating || !works || worker.pod.terminating) return false;
  if (worker.removal == Removal::accepted || worker.is_retired()) return false;
  // Our deletes give the pod's own grace, which tells them from others where that is in doubt.
  const bool is_anothers = pod.grace_seconds && pod.grace_seconds != pod.notice_seconds;
  if (worker.removal != Removal::none) return is_anothers;
  // One that is first seen so may have been deleted by the last leader.
  const bool was_known = !worker.pod.uid.empty();
  return was_known || pod.disrupted || is_anothers;
}

void take_pod(Worker& entry, Pod pod, Instant now) {
  // The IP can blink empty as a pod ends, but the worker may still be named by it.
  if (pod.ip.empty()) {
    pod.ip = std::move(entry.pod.ip);
    pod.second_ip = std::move(entry.pod.second_ip);
  }
  if (pod.version != entry.pod.version) {
    if (entry.removal == Removal::sent) entry.removal = Removal::overtaken;
    if (entry.removal == Removal::postponed && pod.live()) entry.postponed_until = now;
  }
  // Its start begins when its gate is lifted.
  if (entry.pod.waiting == Reason::gated && pod.waiting != Reason::gated) entry.first_seen = now;
  if (is_eviction(entry, pod)) {
    entry.evicted = true;
    entry.exit = Exit::when_idle;
  }
  entry.pod = std::move(pod);
}

}  // namespace

void PoolState::on_list_started(Instant now) {
  list_started_ = now;
  ++list_number_;
}

Milestones PoolState::on_pod_listed(Pod pod, const Moment& at) {
  // Pages go straight into the roster, because a second copy of a large pool would double its
  // memory. Until the last page has shown who is missing, the counts may be too high to act on.
  if (view_ == View::whole) view_ = View::partial;
  return on_pod_changed(std::move(pod), at);
}

void PoolState::on_list_finished(const Moment& at) {
  for (const Worker* worker : roster_.all()) {
    if (!worker->is_gone() && worker->listing != list_number_) mark_gone(*worker, at);
  }
  for (Pod& pod : launches_.on_listed(list_started_)) {
    if (roster_.find(pod.name) == nullptr) remember_departed(std::move(pod), at.now);
  }
  view_ = View::whole;
}

Milestones PoolState::on_pod_changed(Pod pod, const Moment& at) {
  latest_ = at;
  const bool awaited = launches_.contains(pod.name);
  launches_.on_seen(pod);
  const Worker* worker = roster_.find(pod.name);
  if (pod.owned) {
    const bool was_member = worker != nullptr && !worker->is_gone();
    // A controller that takes every pod we make must not be fed at full speed.
    const bool early = awaited || (was_member && worker->stays() && worker->is_young(at.now));
    if (was_member) mark_gone(*worker, at);
    if (early)
      crash_loop_.on_early_end("another controller took over " + pod.name, at.now, at.random);
    return {};
  }
  // A pod that comes back into the selector starts afresh, unless it was retired.
  const bool same = worker != nullptr && worker->pod.uid == pod.uid;
  if (!same || worker->is_gone()) {
    worker = &roster_.add({.pod = {.name = pod.name},
                           .first_seen = at.now,
                           .claim = same && worker->is_retired() ? Claim::retired : Claim::idle});
  } else if (worker->pod.finished() && !pod.finished()) {
    // Its container was restarted before we could purge it. It has left all the same.
    pod.phase = worker->pod.phase;
  }

  Milestones milestones;
  roster_.edit(*worker, [&](Worker& entry) {
    take_pod(entry, std::move(pod), at.now);
    entry.listing = list_number_;
    const bool running = entry.occupies() && entry.pod.phase == Phase::running;
    if (running && !entry.has_run() && listed()) {
      milestones.startup_time = at.now - entry.first_seen;
      entry.proven_at = at.now + proving_time;
    }
    if (running || (entry.is_leaving() && entry.pod.phase == Phase::running))
      entry.maturity = std::max(entry.maturity, Maturity::ran);
    if (entry.occupies() && entry.pod.was_ready) entry.maturity = Maturity::was_ready;
    update(entry);
  });
  if (milestones.startup_time) on_started_running(*worker);
  milestones.failure = note_departure(*worker, at).failure;
  if (!milestones.failure) milestones.failure = note_end_of_stop(*worker, at);
  return milestones;
}

Milestones PoolState::on_pod_gone(Pod pod, const Moment& at) {
  const std::string name = pod.name;
  const std::string uid = pod.uid;
  pod.terminating = true;
  Milestones milestones = on_pod_changed(std::move(pod), at);
  const Worker* worker = roster_.find(name);
  if (worker != nullptr && worker->pod.uid == uid && !worker->is_gone()) mark_gone(*worker, at);
  return milestones;
}

void PoolState::mark_gone(const Worker& worker, const Moment& at) {
  // Noted first, because a worker that is gone must have the time at which it left.
  roster_.edit(worker, [](Worker& entry) { entry.pod.terminating = true; });
  note_departure(worker, at);
  roster_.edit(worker, [](Worker& entry) { entry.presence = Presence::gone; });
  if (creates_.trouble() && creates_.trouble()->reason == Reason::quota_exceeded) {
    creates_.probe_by(at.now + quota_release_time);
  }
}

void PoolState::remember_departed(Pod pod, Instant left_at) {
  roster_.add({.pod = std::move(pod),
               .first_seen = left_at,
               .departure = {left_at, Departure::Manner::deleted, vacancy_now()},
               .presence = Presence::gone});
}

Milestones PoolState::note_departure(const Worker& worker, const Moment& at) {
  if (worker.occupies() || worker.has_left()) return {};
  const Pod& pod = worker.pod;
  const bool by_us = worker.removal != Removal::none;
  const bool timed_out = by_us && worker.delete_reason == DeleteReason::startup_timeout;
  const bool by_itself = !by_us && !worker.is_retired() && !pod.terminating;
  const bool crashed = by_itself && worker.is_young(at.now) && !pod.disrupted;
  // Whoever turns a new pod away, a node or a controller, is likely to do so to the next one.
  const bool turned_away = !by_us && !worker.is_retired() && !worker.has_run() &&
                           at.now < worker.first_seen + proving_time;
  const bool blamed = replaces(worker) && (timed_out || crashed || turned_away);
  const std::string hidden_cause = timed_out ? cause_lookup_.last_message() : "";
  Departure departure{.at = at.now, .vacancy = vacancy_now()};
  if (by_us && worker.delete_reason == DeleteReason::shrink) {
    departure.vacancy = Departure::Vacancy::was_surplus;
  }
  if (by_us || pod.terminating) departure.manner = Departure::Manner::deleted;
  if (blamed) departure.blame = Departure::Blame::the_template;
  roster_.edit(worker, [&](Worker& entry) {
    entry.presence = Presence::departed;
    entry.departure = departure;
    entry.proven_at = never;
  });

  Failure failure = failure_of(pod, timed_out, at.wall);
  if (failure.message.empty()) failure.message = hidden_cause;
  if (blamed) crash_loop_.on_early_end(describe(failure), at.now, at.random);
  const bool loops = blamed && crash_loop_.tripped();
  if (blamed) on_ended_early(worker, at);
  const bool failed = timed_out || (by_itself && pod.phase == Phase::failed);
  if (!failed && !loops) return {};
  note_failure(worker, failure, at.now);
  return {.failure = failure};
}

void PoolState::note_failure(const Worker& worker, const Failure& failure, Instant now) {
  failures_.insert(failures_.begin(), failure);
  // A kubelet evicts those that use too much, and so will it their replacements.
  const bool may_recur = !worker.pod.disrupted || worker.pod.reason == "Evicted";
  if (may_recur && !worker.outdated && listed()) {
    streak_.on_failure(now - worker.first_seen, roster_.counts().occupying + 1, now);
  }
  if (failures_.size() > failures_kept) failures_.pop_back();
}

void PoolState::on_stopped_by_kubelet(const Worker& worker) {
  roster_.edit(worker, [](Worker& entry) { entry.stopped_by_kubelet = true; });
}

/// Its departure was noted as a delete, which was ours.
std::optional<Failure> PoolState::note_end_of_stop(const Worker& worker, const Moment& at) {
  if (!worker.stopped_by_kubelet || !worker.pod.finished()) return std::nullopt;
  roster_.edit(worker, [](Worker& entry) { entry.stopped_by_kubelet = false; });
  Failure failure = failure_of(worker.pod, false, at.wall);
  if (!worker.pod.disrupted) {
    failure.reason = "Stopped";
    failure.message = "its kubelet stopped it, as it does when a probe fails or a deadline passes";
  }
  note_failure(worker, failure, at.now);
  return failure;
}

Pacer::Ticket PoolState::on_create_sent(const Creation& creation, Instant now) {
  const bool is_reserved =
      !creation.block_id.empty() || creation.purpose == Creation::Purpose::scheduler;
  launches_.on_sent(creation.name, is_reserved ? NameOrigin::reserved : NameOrigin::drawn,
                    creation.variant);
  if (crash_loop_.tripped()) crash_loop_.on_probe_sent(now);
  return creates_.on_sent(now);
}

void PoolState::on_create_reply(const Creation& creation, Pacer::Ticket ticket,
                                const WriteResult& result, const Moment& at) {
  const std::string& name = creation.name;
  launches_.on_reply(name, result, roster_.find(name), at.now);
  creates_.on_reply(ticket, result, at.now, at.random);
  if (result.outcome == WriteOutcome::uncertain) doubt_ends_at_ = at.now + Launches::settling_time;
  const Reason reason = result.trouble.reason;
  if (result.failed() && !is_transient(reason) && reason != Reason::quota_exceeded)
    last_denied_ = name;
}

void PoolState::on_lookup_reply(Lookup found, Instant now) {
  auto pod = launches_.on_lookup_reply(found, now);
  if (pod && roster_.find(pod->name) == nullptr) remember_departed(std::move(*pod), now);
}

Pacer::Ticket PoolState::on_delete_sent(const Worker& worker, DeleteReason reason, Instant now) {
  invariant(worker.removal == Removal::none, "a pod has one delete at a time");
  invariant(!worker.is_busy() || !worker.pod.live() || worker.exit == Exit::at_once,
            "no busy worker is deleted before its deadline");
  roster_.edit(worker, [&](Worker& entry) {
    entry.removal = Removal::sent;
    entry.delete_reason = reason;
  });
  return deletes_.on_sent(now);
}

Milestones PoolState::on_delete_reply(const std::string& name, const std::string& uid,
                                      Pacer::Ticket ticket, const WriteResult& result,
                                      const Moment& at) {
  deletes_.on_reply(ticket, result, at.now, at.random);
  const Worker* worker = roster_.find(name);
  if (worker == nullptr || worker->pod.uid != uid || !worker->delete_is_in_flight()) return {};

  const bool conflict = result.outcome == WriteOutcome::conflict;
  roster_.edit(*worker, [&](Worker& entry) {
    if (result.outcome == WriteOutcome::done) {
      entry.removal = Removal::accepted;
    } else if (result.outcome == WriteOutcome::withdrawn ||
               (conflict && entry.removal == Removal::overtaken)) {
      entry.removal = Removal::none;
    } else {
      // After a conflict the same delete cannot succeed until the watch shows the change.
      const bool lasting = conflict || !is_transient(result.trouble.reason);
      entry.removal = Removal::postponed;
      entry.postponed_until =
          at.now + (lasting ? postponement_after_refusal : postponement_after_mishap);
    }
  });
  return note_departure(*worker, at);
}

void PoolState::on_release_sent(const Worker& worker) {
  ++releases_in_flight_;
  roster_.edit(worker, [](Worker& entry) { entry.release = Release::sent; });
}

void PoolState::on_release_reply(const std::string& name, const std::string& uid,
                                 const WriteResult& result, Instant now) {
  --releases_in_flight_;
  if (result.outcome == WriteOutcome::done) release_trouble_.reset();
  const Worker* worker = roster_.find(name);
  // A worker that has ended meanwhile explains a failure, and needs no release.
  if (worker == nullptr || worker->pod.uid != uid || !worker->is_held()) return;
  roster_.edit(*worker, [&](Worker& entry) {
    entry.release = Release::over;
    if (result.outcome == WriteOutcome::done) return;
    if (result.failed() && ++entry.releases_tried == release_tries) {
      if (!entry.pod.node_lost) release_trouble_ = result.trouble;
      return;
    }
    entry.release = Release::postponed;
    entry.release_again_at = now + pause_between_releases * (1 + entry.releases_tried);
  });
}

}  // namespace podpool
