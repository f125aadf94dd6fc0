#pragma once

#include <map>
#include <memory>
#include <string>

#include "backend/local/command.hpp"
#include "io/event_loop.hpp"
#include "ports/pod_feed.hpp"
#include "ports/pod_reader.hpp"

namespace podpool {

/// One pool's processes, told to a listener as if they were pods.
class LocalWorkers {
 public:
  LocalWorkers(EventLoop& loop, std::string pool)
      : loop_(loop), pool_(std::move(pool)), tasks_(loop.executor()) {}

  /// Gives the listener a list at once, and then every change. Null stops that.
  void set_listener(PodListener* listener);

  Result<void> start(Pod pod, const LocalCommand& command);

  /// Another process, with the worker's variables and folder.
  [[nodiscard]] Result<std::shared_ptr<ChildProcess>> start_beside(
      const std::string& name, std::vector<std::string> command) const;

  /// SIGTERM, and SIGKILL after the grace period. The pod is gone once its process is.
  void stop(const std::string& name);
  void stop_all();

  [[nodiscard]] const Pod* find(const std::string& name) const;
  /// The last 64 KiB of each worker's output are kept.
  [[nodiscard]] std::string log_of(const std::string& name, const LogQuery& query) const;
  [[nodiscard]] bool empty() const { return workers_.empty(); }

 private:
  struct Process;

  Async<> follow(std::shared_ptr<Process> process);
  void publish(const Pod& pod);
  void forget(const Pod& pod);

  EventLoop& loop_;
  std::string pool_;
  std::map<std::string, std::shared_ptr<Process>> workers_;
  PodListener* listener_ = nullptr;
  TaskGroup tasks_;
};

}  // namespace podpool
