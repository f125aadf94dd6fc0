#include "backend/local/workers.hpp"

#include <csignal>
#include <deque>
#include <ranges>

#include "base/line_splitter.hpp"
#include "base/log.hpp"
#include "base/text.hpp"

namespace podpool {

struct LocalWorkers::Process {
  Pod pod;
  std::shared_ptr<ChildProcess> child;
  LocalCommand command;
  std::deque<std::pair<WallTime, std::string>> kept;
  std::size_t kept_bytes = 0;
  bool output_ended = false;
  Condition changed;

  void keep(WallTime now, std::string_view line) {
    constexpr std::size_t max_kept_bytes = 64U << 10U;
    constexpr std::size_t bytes_per_line = sizeof(decltype(kept)::value_type);
    kept_bytes += kept.emplace_back(now, line).second.size() + bytes_per_line;
    for (; kept_bytes > max_kept_bytes; kept.pop_front()) {
      kept_bytes -= kept.front().second.size() + bytes_per_line;
    }
  }

  static Async<> log_output(std::shared_ptr<Process> self, std::string pool, const Runtime* clock) {
    constexpr std::size_t max_line_bytes = 8192;
    LineSplitter lines(max_line_bytes);
    for (bool more = true; more;) {
      const std::string chunk = co_await self->child->read_output();
      more = !chunk.empty();
      lines.append(more || lines.rest().empty() ? chunk : "\n");
      while (const auto line = lines.next()) {
        self->keep(clock->wall_time(), line->text);
        if (self->command.output_shows == OutputShows::nowhere) continue;
        log::info("worker output", {{"pool", pool}, {"pod", self->pod.name}, {"line", line->text}});
      }
    }
    self->output_ended = true;
    self->changed.notify_all();
  }

  static Async<> kill_after_grace(std::shared_ptr<Process> self) {
    const Instant deadline = real_now() + self->command.grace_period;
    while (!self->pod.finished() && real_now() < deadline) {
      co_await self->changed.wait_until(deadline);
    }
    self->child->signal_group(SIGKILL);
  }
};

void LocalWorkers::set_listener(PodListener* listener) {
  listener_ = listener;
  if (listener == nullptr) return;
  std::vector<Pod> pods;
  pods.reserve(workers_.size());
  for (const auto& entry : workers_) pods.push_back(entry.second->pod);
  listener->on_list_started();
  listener->on_list_page(std::move(pods));
  listener->on_list_finished();
}

Result<void> LocalWorkers::start(Pod pod, const LocalCommand& command) {
  const auto child = ChildProcess::start(loop_.executor(), command.process);
  if (!child) return child.error();
  pod.phase = Phase::running;
  pod.ready = pod.was_ready = true;
  const auto process = std::make_shared<Process>(Process{pod, *child, command});
  workers_[pod.name] = process;
  tasks_.spawn(follow(process));
  publish(pod);
  return {};
}

Result<std::shared_ptr<ChildProcess>> LocalWorkers::start_beside(
    const std::string& name, std::vector<std::string> command) const {
  const auto found = workers_.find(name);
  if (found == workers_.end()) return Error{"the worker is gone"};
  ProcessSpec process = found->second->command.process;
  process.argv = std::move(command);
  return ChildProcess::start(loop_.executor(), process);
}

Async<> LocalWorkers::follow(std::shared_ptr<Process> process) {
  TaskGroup output(loop_.executor());
  output.spawn(Process::log_output(process, pool_, &loop_));
  const int exit_code = co_await process->child->wait();
  // A process that left the group may hold the pipe open.
  if (!process->output_ended) co_await process->changed.wait_until(real_now() + 200ms);

  Pod& pod = process->pod;
  pod.exit_code = exit_code;
  pod.phase = exit_code == 0 ? Phase::succeeded : Phase::failed;
  pod.reason = exit_code == 0 ? "Completed" : "Error";
  if (exit_code != 0 && process->command.output_shows == OutputShows::in_last_words_too)
    pod.message = last_words(log_of(pod.name, {}), max_last_words_bytes);
  process->changed.notify_all();
  if (pod.terminating) {
    forget(pod);
  } else {
    publish(pod);
  }
}

void LocalWorkers::stop(const std::string& name) {
  const auto found = workers_.find(name);
  if (found == workers_.end()) return;
  const auto process = found->second;
  if (std::exchange(process->pod.terminating, true)) return;
  if (process->pod.finished()) return forget(process->pod);
  process->child->signal_group(SIGTERM);
  tasks_.spawn(Process::kill_after_grace(process));
  publish(process->pod);
}

void LocalWorkers::stop_all() {
  for (const auto& entry : std::map(workers_)) stop(entry.first);
}

const Pod* LocalWorkers::find(const std::string& name) const {
  const auto found = workers_.find(name);
  return found == workers_.end() ? nullptr : &found->second->pod;
}

std::string LocalWorkers::log_of(const std::string& name, const LogQuery& query) const {
  const auto found = workers_.find(name);
  if (found == workers_.end()) return "";
  const auto& lines = found->second->kept;
  std::string text;
  const auto skipped = std::max<std::int64_t>(0, std::ssize(lines) - query.tail);
  for (const auto& [time, line] : lines | std::views::drop(skipped)) {
    if (query.since > time) continue;
    text += (query.timestamps ? format_micro_timestamp(time) + " " : "") + line + "\n";
  }
  return text;
}

void LocalWorkers::publish(const Pod& pod) {
  if (listener_ != nullptr) listener_->on_pod_changed(pod);
}

void LocalWorkers::forget(const Pod& pod) {
  if (listener_ != nullptr) listener_->on_pod_gone(pod);
  workers_.erase(workers_.find(pod.name));
}

}  // namespace podpool
