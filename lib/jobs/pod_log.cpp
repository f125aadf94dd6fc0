#include "jobs/pod_log.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/backoff.hpp"
#include "kube/calls.hpp"
#include "kube/log_cursor.hpp"
#include "pods/pod_builder.hpp"

namespace podpool::jobs {
namespace {

using kube::ApiError;

// A stream from a node that has died stays silent, so a silent one is opened anew.
constexpr Duration max_silence = 2min;
constexpr int max_failures = 8;

class Reader {
 public:
  Reader(std::shared_ptr<LogSession> session, Pod pod)
      : session_(std::move(session)), pod_(std::move(pod)), container_(options().container) {}

  Async<kube::ApiResult<void>> run() {
    Backoff backoff(100ms, 2s);
    for (int failures = 0; !session_->stopped;) {
      // Judged before reading, so that the last read comes after the last line.
      const bool ended = has_ended();
      const bool was_caught_up = caught_up_;
      const bool was_pending = phase() == Phase::pending;
      const auto read = co_await read_once();
      if (read && *read) {
        failures = 0;
        if (ended || !options().follow) break;
        if (!was_caught_up) continue;
      } else if (!read && !read.error().has_no_log_yet(was_pending)) {
        if (read.error().code == 404) break;
        if (std::exchange(heard_, false)) failures = 0;
        if (!read.error().is_transient() || !options().follow || ++failures > max_failures) {
          co_return read.error();
        }
      } else if (!keep_waiting(ended)) {
        break;
      }
      co_await pause(backoff.next(session_->cluster.runtime->random()));
    }
    co_return kube::ApiResult<void>();
  }

 private:
  [[nodiscard]] const LogOptions& options() const { return session_->options; }

  [[nodiscard]] std::string path() const {
    return kube::pods.path(session_->namespace_name, pod_.name);
  }

  /// Volcano gives a restarted pod its old name, so the uid counts too.
  [[nodiscard]] const Pod* current() const {
    const Pod* seen = session_->tracker.find(pod_.name);
    return seen != nullptr && seen->uid == pod_.uid ? seen : nullptr;
  }

  [[nodiscard]] Phase phase() const {
    return current() != nullptr ? current()->phase : Phase::failed;
  }

  [[nodiscard]] bool has_ended() const {
    // A crash loop counts as failed for a pool, but here the container will run again.
    const Pod* seen = current();
    return seen == nullptr || (seen->finished() && seen->reason != "CrashLoopBackOff");
  }

  bool keep_waiting(bool ended) {
    if (caught_up_) return !ended;
    const Pod* seen = current();
    const std::string cause = seen == nullptr ? "" : kube::explain(*seen);
    const bool waits = !ended && real_now() < session_->start_by;
    const std::string notice =
        fmt::format("pod {} {}{}{}", pod_.name, waits ? "is waiting to start" : "has not started",
                    cause.empty() ? "" : ": ", cause);
    if (notice != std::exchange(last_notice_, notice)) options().notify(notice);
    // What it writes once it starts is new, and no tail applies to that.
    if (options().follow) waited_ = true;
    return waits;
  }

  /// Ends early if the pod's phase changes, and only then, since other pods change often.
  Async<> pause(Duration longest) {
    const Phase before = phase();
    const Instant deadline = real_now() + longest;
    while (phase() == before && real_now() < deadline) {
      co_await session_->tracker.changed().wait_until(deadline);
    }
  }

  Async<kube::ApiResult<void>> choose_container() {
    kube::Call call{.verb = "get", .target = path()};
    const auto pod = co_await session_->cluster.client->send_for_json(std::move(call));
    if (!pod) co_return pod.error();
    if (value_at(*pod, "/spec/containers").empty()) co_return ApiError{.message = "unreadable pod"};
    container_ = text_at(worker_container(*pod), "/name");
    // An injected container may have come first.
    for (const Json& container : value_at(*pod, "/spec/containers")) {
      if (text_at(container, "/name") == session_->main_container)
        container_ = session_->main_container;
    }
    co_return kube::ApiResult<void>();
  }

  /// The first read takes what is there, and so gives the following ones a place to resume.
  kube::Call next_call() {
    kube::Call call{.verb = "get", .target = path() + "/log", .accept = "*/*"};
    net::add_query(call.target, "container", container_);
    net::add_query(call.target, "timestamps", "true");
    const std::string since = cursor_.resume();
    if (!since.empty()) net::add_query(call.target, "sinceTime", since);
    if (caught_up_) net::add_query(call.target, "follow", "true");
    const std::optional<std::int64_t> tail = caught_up_ || waited_ ? std::nullopt : options().tail;
    if (tail)
      net::add_query(call.target, "tailLines", std::to_string(std::max<std::int64_t>(*tail, 1)));
    muted_ = tail == 0;
    return call;
  }

  /// False if there is nothing to read yet.
  Async<kube::ApiResult<bool>> read_once() {
    if (container_.empty()) {
      const auto chosen = co_await choose_container();
      if (!chosen) co_return chosen.error();
    }
    if (current() == nullptr) co_return false;
    const auto stream = co_await session_->cluster.client->open(next_call());
    if (!stream) co_return stream.error();
    if ((*stream)->head().status == 204) co_return false;  // Not yet scheduled.
    while (!session_->stopped) {
      heard_ = true;
      (*stream)->expire_after(max_silence);
      const auto chunk = co_await (*stream)->read();
      if (!chunk) co_return ApiError::from_network(chunk.error());
      cursor_.append(*chunk);
      if (chunk->empty()) cursor_.finish();
      write_lines();
      if (chunk->empty()) break;
    }
    caught_up_ = true;
    co_return true;
  }

  void write_lines() {
    std::string lines;
    while (const auto line = cursor_.next()) {
      if (options().pod.empty()) lines += fmt::format("[{}] ", pod_.name);
      lines.append(*line).append(1, '\n');
    }
    if (lines.empty() || muted_ || session_->stopped || options().write(lines)) return;
    session_->stopped = true;
    session_->tracker.changed().notify_all();
  }

  std::shared_ptr<LogSession> session_;
  Pod pod_;
  std::string container_;
  kube::LogCursor cursor_;
  std::string last_notice_;
  bool caught_up_ = false;
  bool waited_ = false;
  bool muted_ = false;  // With a tail of 0, one line is read only for its timestamp.
  bool heard_ = false;  // A stream has opened since the last failure.
};

}  // namespace

LogSession::LogSession(kube::Cluster on, const JobRecord& job, LogOptions wanted)
    : cluster(std::move(on)),
      namespace_name(job.address.namespace_name),
      main_container(job.container),
      options(std::move(wanted)),
      tracker(cluster,
              {namespace_name, job.pod_selector(),
               container_named(options.container.empty() ? main_container : options.container)}),
      start_by(options.follow ? never : real_now() + options.patience) {}

Async<kube::ApiResult<void>> read_pod_log(std::shared_ptr<LogSession> session, Pod pod) {
  Reader reader(std::move(session), std::move(pod));
  co_return co_await reader.run();
}

}  // namespace podpool::jobs
