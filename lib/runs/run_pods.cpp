#include "runs/run_pods.hpp"

#include <fmt/core.h>

#include "base/backoff.hpp"
#include "input/names.hpp"
#include "kube/calls.hpp"
#include "kube/pod_decoder.hpp"
#include "kube/pod_events.hpp"

namespace podpool::runs {
namespace {

constexpr int run_id_length = 8;
constexpr int mark_id_length = 12;
constexpr Duration cause_lookup_interval = 5s;
constexpr int heartbeats_per_period = 4;
constexpr Duration stop_patience = 10s;
constexpr Duration delete_patience = 15s;

/// A new namespace gets its service account a moment after it is made.
bool is_worth_retrying(const kube::ApiError& refusal) {
  return refusal.is_transient() || refusal.trouble().reason == Reason::quota_exceeded ||
         refusal.message.find("serviceaccount \"default\" not found") != std::string::npos;
}

std::string why_ended(const Pod* pod) {
  if (pod == nullptr || pod->terminating) return "was deleted";
  const std::string cause = kube::explain(*pod);
  return cause.empty() ? "ended" : fmt::format("ended ({})", cause);
}

}  // namespace

RunPods::RunPods(kube::Cluster cluster, std::shared_ptr<const RunSpec> run, Notify notify)
    : cluster_(std::move(cluster)),
      run_(std::move(run)),
      notify_(std::move(notify)),
      run_id_(generate_name("", cluster_.runtime->random(), run_id_length)),
      mark_id_(generate_name("", cluster_.runtime->random(), mark_id_length)),
      tracker_(cluster_, {run_->namespace_name, fmt::format("{}={}", run_label, run_id_),
                          container_named(run_->worker.container_name)}),
      tenders_(cluster_.executor),
      heartbeats_(cluster_.executor) {}

std::shared_ptr<RunPod> RunPods::request() {
  auto pod = std::make_shared<RunPod>();
  pod->name = fmt::format("{}{}-{}", run_->worker.name_prefix, run_id_, ++requested_);
  unsettled_.insert(pod);
  tenders_.spawn(tend(shared_from_this(), pod));
  return pod;
}

Async<> RunPods::tend(std::shared_ptr<RunPods> self, std::shared_ptr<RunPod> pod) {
  co_await self->create(pod);
  while (!pod->released) {
    co_await pod->changed.wait_until(real_now() +
                                     self->run_->abandon_after / heartbeats_per_period);
    if (!pod->released && !self->loss(*pod)) self->heartbeats_.spawn(send_heartbeat(self, pod));
  }
  if (pod->may_exist) {
    const bool removed = co_await self->remove(pod);
    if (!removed) self->left_behind_.push_back(pod->name);
    if (removed && pod->busy) co_await self->await_end(pod);
  }
  self->unsettled_.erase(pod);
  pod->settled = true;
  pod->changed.notify_all();
}

Async<> RunPods::create(std::shared_ptr<RunPod> pod) {
  kube::Call call{.verb = "create",
                  .target = kube::pods.path(run_->namespace_name),
                  .body = idle_pod_manifest(*run_, run_id_, pod->name),
                  .permit = [pod] { return !pod->released; }};
  net::add_query(call.target, "fieldValidation", "Strict");
  for (Backoff backoff(50ms, 2s); !pod->released;) {
    const auto reply = co_await cluster_.client->send(call);
    // A duplicate is this very pod, if the answer to an earlier try was lost.
    if (reply || (pod->may_exist && reply.error().reason == "AlreadyExists")) {
      if (const auto created = kube::decode_pod(reply ? *reply : "", nullptr))
        pod->uid = created->uid;
      pod->may_exist = true;
      pod->refusal.reset();
      co_return;
    }
    const kube::ApiError error = reply.error();
    pod->may_exist = pod->may_exist || error.maybe_applied;
    pod->refusal = error;
    tracker_.changed().notify_all();
    if (!is_worth_retrying(error) || pod->released) co_return;
    const Duration pause = std::max(error.retry_after, backoff.next(cluster_.runtime->random()));
    co_await pod->changed.wait_until(real_now() + pause);
  }
}

/// One that fails needs no handling: several more are sent before the pod gives up.
Async<> RunPods::send_heartbeat(std::shared_ptr<RunPods> self, std::shared_ptr<RunPod> pod) {
  co_await self->takes_commands(pod);
}

Async<bool> RunPods::takes_commands(std::shared_ptr<RunPod> pod) {
  auto probe = co_await exec(*pod, heartbeat_command(*run_));
  if (!probe) co_return false;
  co_await probe->read(real_now() + run_->abandon_after);
  co_return probe->end().kind == kube::ExecEnd::Kind::exited;
}

Async<> RunPods::ask_for_hidden_cause(std::string uid) {
  next_cause_lookup_ = never;
  const auto answer = co_await cluster_.client->send(kube::events_call(run_->namespace_name, uid));
  hidden_cause_ = kube::cause_in_events(answer);
  next_cause_lookup_ = real_now() + cause_lookup_interval;
}

/// Closing an exec leaves its command running. Ending the container does not.
Async<> RunPods::await_end(std::shared_ptr<RunPod> pod) {
  const Instant deadline = real_now() + stop_patience;
  while (real_now() < deadline) {
    const Pod* seen = tracker_.find(pod->name);
    if (seen == nullptr || seen->finished()) break;
    co_await tracker_.changed().wait_until(deadline);
  }
}

/// Never forced: a pod that vanishes while the kubelet is still starting it can crash the kubelet.
Async<bool> RunPods::remove(std::shared_ptr<RunPod> pod) {
  kube::Call call = kube::delete_call(kube::pods.path(run_->namespace_name, pod->name), pod->uid);
  call.timeout = delete_patience;
  const Instant deadline = real_now() + delete_patience;
  for (Backoff backoff(100ms, 2s);;) {
    const auto reply = co_await cluster_.client->send(call);
    if (reply || reply.error().code == 404 || reply.error().code == 409) co_return true;
    if (!reply.error().is_transient() || real_now() >= deadline) {
      notify_(fmt::format("cannot delete pod {}: {}", pod->name, reply.error().message));
      co_return false;
    }
    co_await sleep_for(backoff.next(cluster_.runtime->random()));
  }
}

std::optional<Trouble> RunPods::obstacle(const RunPod& pod) const {
  if (pod.refusal) return pod.refusal->trouble();
  if (tracker_.trouble()) return tracker_.trouble();
  const Pod* seen = tracker_.find(pod.name);
  if (seen == nullptr) return std::nullopt;
  if (is_fault(seen->waiting) || !seen->message.empty())
    return Trouble{seen->waiting, kube::explain(*seen)};
  return std::nullopt;
}

Async<std::optional<StartFailure>> RunPods::await_running(std::shared_ptr<RunPod> pod) {
  using Kind = StartFailure::Kind;
  Instant deadline = real_now() + run_->startup_timeout;
  const Instant overdue_at = real_now() + overdue_after;
  std::string cause = "it was still starting";
  for (bool appeared = false; real_now() < deadline;) {
    const Pod* seen = tracker_.find(pod->name);
    if (seen != nullptr ? !seen->live() : appeared) {
      co_return StartFailure{Kind::ended, "a new pod " + why_ended(seen)};
    }
    if (seen != nullptr && seen->phase == Phase::running) co_return std::nullopt;
    appeared = seen != nullptr;

    if (pod->refusal && !is_worth_retrying(*pod->refusal)) {
      co_return StartFailure{Kind::refused, "cannot create a pod: " + pod->refusal->message};
    }
    const bool is_overdue =
        seen != nullptr && seen->waits_unexplained() && real_now() >= overdue_at;
    if (is_overdue && real_now() >= next_cause_lookup_) {
      co_await ask_for_hidden_cause(seen->uid);
      continue;
    }
    if (const auto trouble = is_overdue ? hidden_cause_ : obstacle(*pod)) {
      cause = trouble->message;
      if (!pod->refusal && trouble->reason == Reason::forbidden) {
        co_return StartFailure{Kind::refused, "cannot watch pods: " + cause};
      }
      const bool is_broken =
          trouble->reason == Reason::image_pull || trouble->reason == Reason::container_config;
      if (is_broken && !is_overdue) {
        deadline = std::min(deadline, real_now() + run_->broken_pod_timeout);
      }
      if (explained_.insert(trouble->reason).second) {
        notify_(fmt::format("pod {} is waiting: {}", pod->name, cause));
      }
    }
    co_await tracker_.changed().wait_until(std::min(deadline, real_now() + cause_lookup_interval));
  }
  co_return StartFailure{Kind::timed_out, "no pod started in time: " + cause};
}

Async<Result<kube::Exec, kube::ExecEnd>> RunPods::exec(const RunPod& pod,
                                                       std::vector<std::string> command,
                                                       kube::ExecInput input) const {
  return kube::Exec::start(
      cluster_.client,
      {run_->namespace_name, pod.name, run_->worker.container_name, std::move(command), input});
}

std::optional<std::string> RunPods::loss(const RunPod& pod) const {
  const Pod* seen = tracker_.find(pod.name);
  if (seen != nullptr && seen->live() && seen->phase == Phase::running) return std::nullopt;
  return fmt::format("pod {} {}", pod.name, why_ended(seen));
}

Async<std::optional<std::string>> RunPods::await_loss(std::shared_ptr<RunPod> pod,
                                                      Duration patience) {
  const Instant deadline = real_now() + patience;
  while (!loss(*pod) && real_now() < deadline) co_await tracker_.changed().wait_until(deadline);
  co_return loss(*pod);
}

Async<> RunPods::release(std::shared_ptr<RunPod> pod) {
  pod->released = true;
  pod->changed.notify_all();
  while (!pod->settled) co_await pod->changed.wait_until(never);  // Each step has a time limit.
}

Async<std::vector<std::string>> RunPods::release_all() {
  heartbeats_.cancel();
  for (const auto& pod : unsettled_) {
    pod->released = true;
    pod->changed.notify_all();
  }
  while (!unsettled_.empty()) co_await release(*unsettled_.begin());
  co_return left_behind_;
}

}  // namespace podpool::runs
