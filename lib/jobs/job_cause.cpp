#include "jobs/job_cause.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "io/pending.hpp"
#include "jobs/job_watch.hpp"
#include "jobs/volcano_gang.hpp"
#include "jobs/volcano_index.hpp"
#include "kube/calls.hpp"
#include "kube/pod_decoder.hpp"
#include "kube/pod_events.hpp"
#include "kube/pod_tracker.hpp"

namespace podpool::jobs {
namespace {

constexpr kube::Resource pod_groups{"/apis/scheduling.volcano.sh/v1beta1", "podgroups"};
constexpr int max_pods_read = 500;
constexpr std::size_t max_jobs_explained = 50;
constexpr Duration explain_patience = 5s;
constexpr Duration longest_pause = 10s;

const Pod* last_failure(const std::vector<Pod>& pods) {
  const Pod* last = nullptr;
  for (const Pod& pod : pods) {
    // One that the engine is stopping did not cause the failure.
    if (pod.phase != Phase::failed || pod.terminating) continue;
    if (last == nullptr || pod.created >= last->created) last = &pod;
  }
  return last;
}

std::string describe_failure(const Pod& pod) {
  const std::string code = pod.exit_code ? fmt::format(" with exit code {}", *pod.exit_code) : "";
  return joined(fmt::format("pod {} failed{}", pod.name, code), kube::explain(pod));
}

bool waits_by_itself(const Pod& pod) {
  return pod.live() && pod.phase == Phase::pending && !waits_for_its_gang(pod);
}

/// Volcano prints the API server's refusal of a pod as a Go value, with the words far inside.
std::string without_go_syntax(std::string_view event) {
  constexpr std::string_view start = R"(Status:"Failure", Message:")";
  const std::size_t at = event.find(start);
  if (at == event.npos) return std::string(event);
  event.remove_prefix(at + start.size());
  std::string words(event.substr(0, event.find(R"(", Reason:)")));
  std::erase(words, '\\');
  return words;
}

void set_cause(JobRecord& job, const Trouble& cause) {
  job.reason = name_of(cause.reason);
  job.message = cause.message;
}

/// The engine waits for a whole pod, so it never sees the end of one in which a sidecar lives on.
void see_past_sidecars(JobRecord& job, const std::vector<Pod>& pods) {
  if (job.key.empty() || job.has_helpers || std::ranges::none_of(pods, &Pod::outlived)) return;
  const auto has_failed = [](const Pod& pod) { return pod.outlived && pod.phase == Phase::failed; };
  if (std::ranges::any_of(pods, has_failed)) {
    job.state = JobState::failed;
  } else if (std::ranges::count(pods, Phase::succeeded, &Pod::phase) >= job.replicas) {
    job.state = JobState::succeeded;
  } else {
    return;
  }
  job.reason = "SidecarRunning";
  job.message =
      "the command has ended, but a sidecar keeps its pod running until the job is deleted";
}

Async<std::vector<Pod>> pods_of(kube::Cluster cluster, JobRecord job, std::string selector,
                                int limit) {
  kube::Call call{.verb = "list",
                  .target = kube::pods.path(job.address.namespace_name),
                  .timeout = explain_patience};
  net::add_query(call.target, "labelSelector", selector);
  net::add_query(call.target, "limit", std::to_string(limit));
  const auto reply = co_await cluster.client->send(std::move(call));
  auto page = kube::decode_pod_page(reply ? *reply : "", container_named(job.container));
  co_return page ? std::move(page->pods) : std::vector<Pod>();
}

/// Volcano says there why a gang does not fit, or is not let out of its queue.
Async<ApiResult<std::optional<Trouble>>> ask_pod_group(kube::Cluster cluster, JobRecord job) {
  const std::string name = job.address.name + "-" + job.uid;
  kube::Call call{.verb = "get",
                  .target = pod_groups.path(job.address.namespace_name, name),
                  .timeout = explain_patience};
  const auto group = co_await cluster.client->send_for_json(std::move(call));
  if (!group) co_return group.error();
  if (!is_queued(*group)) co_return cause_in_pod_group(*group, Json());
  call = kube::events_call(job.address.namespace_name, text_at(*group, "/metadata/uid"));
  const auto events = co_await cluster.client->send_for_json(std::move(call));
  co_return cause_in_pod_group(*group, events ? *events : Json());
}

Async<std::optional<Trouble>> cause_of_wait(kube::Cluster cluster, JobRecord job, Pod pod) {
  if (cluster.runtime->wall_time() - pod.created < overdue_after) co_return std::nullopt;
  if (!pod.message.empty()) co_return Trouble{pod.waiting, pod.message};
  if (pod.node.empty()) co_return Trouble{Reason::starting, std::string(unseen_by_scheduler)};
  const auto answer =
      co_await cluster.client->send(kube::events_call(job.address.namespace_name, pod.uid));
  co_return kube::cause_in_events(answer);
}

Async<std::optional<Trouble>> hidden_cause(kube::Cluster cluster, JobRecord job,
                                           std::vector<Pod> pods) {
  // Volcano repeats the PodGroup's condition in an Event of the job's, also of a healthy one.
  bool heed_echo = !job.finished() && cluster.runtime->wall_time() - job.created >= overdue_after;
  if (job.address.engine == Engine::volcano && !job.finished()) {
    const auto cause = co_await ask_pod_group(cluster, job);
    if (cause && *cause) co_return *cause;
    if (cause || !pods.empty()) heed_echo = false;
  }
  const auto pod = std::ranges::find_if(pods, waits_by_itself);
  if (pod != pods.end() && !job.finished()) co_return co_await cause_of_wait(cluster, job, *pod);
  const std::string filter = heed_echo ? job.uid : job.uid + ",reason!=PodGroupPending";
  const auto answer =
      co_await cluster.client->send(kube::events_call(job.address.namespace_name, filter));
  auto cause = answer ? kube::cause_in_events(answer) : std::nullopt;
  if (cause) cause->message = without_go_syntax(cause->message);
  // Volcano tells why it gave up in Events that are not warnings.
  co_return cause && (is_fault(cause->reason) || job.finished()) ? cause : std::nullopt;
}

Async<JobRecord> with_cause(kube::Cluster cluster, JobRecord job) {
  const auto pods = co_await pods_of(cluster, job, job.pod_selector(), max_pods_read);
  if (explain_by_pods(job, pods)) co_return job;
  const auto cause = co_await hidden_cause(cluster, job, pods);
  if (cause && job.finished()) {
    job.message = cause->message;
  } else if (cause) {
    set_cause(job, *cause);
  }
  co_return job;
}

/// Only the pods that Volcano makes tell how old it is.
Async<JobRecord> with_index_warning(kube::Cluster cluster, JobRecord job) {
  const std::string selector = fmt::format("{},!{}", job.pod_selector(), volcano_index_key);
  const auto unnumbered = co_await pods_of(cluster, job, selector, 1);
  if (unnumbered.empty()) co_return job;
  job.reason = "NoJobIndex";
  job.message =
      "Volcano before 1.9 puts no number in JOB_INDEX; read VC_TASK_INDEX, or start the command "
      "with `env JOB_INDEX=$(JOB_INDEX)`";
  co_return job;
}

}  // namespace

bool explain_by_pods(JobRecord& job, const std::vector<Pod>& pods) {
  if (!job.finished()) see_past_sidecars(job, pods);
  if (job.state == JobState::succeeded) return true;
  const Pod* failure = last_failure(pods);
  if (job.state == JobState::failed) {
    if (failure != nullptr) job.message = joined(job.message, describe_failure(*failure));
    return !job.message.empty();
  }
  const auto live_in = [&](Phase phase) {
    return std::ranges::count_if(pods,
                                 [&](const Pod& pod) { return pod.live() && pod.phase == phase; });
  };
  if (live_in(Phase::running) > 0) job.state = JobState::running;
  if (!job.reason.empty()) return true;
  const auto is_stuck = [](const Pod& pod) {
    return waits_by_itself(pod) && is_fault(pod.waiting);
  };
  if (const auto pod = std::ranges::find_if(pods, is_stuck); pod != pods.end()) {
    set_cause(job, {pod->waiting, kube::explain(*pod)});
    return true;
  }
  if (live_in(Phase::pending) > 0) return false;
  if (failure != nullptr && live_in(Phase::running) == 0) {
    job.reason = "Retrying";
    job.message = describe_failure(*failure);
    return true;
  }
  const auto under_way =
      live_in(Phase::running) + std::ranges::count(pods, Phase::succeeded, &Pod::phase);
  return under_way >= std::clamp<std::int64_t>(job.replicas, 1, max_pods_read);
}

Async<JobRecord> explained(kube::Cluster cluster, JobRecord job) {
  if (job.deleting) co_return job;
  if (job.state != JobState::succeeded) job = co_await with_cause(cluster, job);
  if (job.needs_new_volcano && job.reason.empty() && job.message.empty())
    job = co_await with_index_warning(cluster, job);
  co_return job;
}

Async<std::vector<JobRecord>> explained(kube::Cluster cluster, std::vector<JobRecord> jobs) {
  std::ranges::sort(jobs, std::greater(),
                    [](const JobRecord& job) { return std::pair(!job.finished(), job.created); });
  const Instant deadline = real_now() + explain_patience;
  std::size_t asked = 0;
  for (JobRecord& job : jobs) {
    if (job.state == JobState::succeeded) continue;
    if (++asked > max_jobs_explained || real_now() >= deadline) break;
    job = co_await explained(cluster, job);
  }
  co_return jobs;
}

Async<ApiResult<JobRecord>> await_outcome(kube::Cluster cluster, JobRecord job, Notify tell) {
  const Pending<ApiResult<JobRecord>> end;
  TaskGroup watcher(cluster.executor);
  watcher.spawn(deliver(await_job(cluster, job, Until::finished, never), end.callback()));
  std::string told;
  for (Duration pause = 1s;; pause = std::min(2 * pause, longest_pause)) {
    const auto last = co_await end.take_by(real_now() + pause);
    if (last && !*last) co_return last->error();
    if (last) co_return co_await explained(cluster, **last);
    const auto current = co_await get_job(cluster, job.address);
    const std::optional<JobRecord> found = current ? *current : std::nullopt;
    if (!found || found->uid != job.uid) continue;
    const JobRecord seen = co_await explained(cluster, *found);
    if (seen.finished()) co_return seen;
    const std::string cause = joined(seen.reason, seen.message);
    if (cause != std::exchange(told, cause) && !cause.empty()) {
      tell(fmt::format("job {} is {}: {}", job.address.name, name_of(seen.state), cause));
    }
  }
}

}  // namespace podpool::jobs
