#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/notify.hpp"
#include "kube/exec.hpp"
#include "kube/pod_tracker.hpp"
#include "runs/run_spec.hpp"

namespace podpool::runs {

/// One pod of a run, from before its create until after its delete.
struct RunPod {
  std::string name;
  std::string uid;
  std::optional<kube::ApiError> refusal;  // Of the latest create.
  bool may_exist = false;
  bool busy = false;  // A command may be running in it.
  bool released = false;
  bool settled = false;  // Nothing more will be done about it.
  Condition changed;
};

struct StartFailure {
  enum class Kind : std::uint8_t {
    refused,  // Another pod would be refused too.
    ended,
    timed_out,
  };
  Kind kind = Kind::refused;
  std::string message;
};

/// The pods of one run. Each has a coroutine of its own that creates it, keeps it alive and
/// deletes it, so that cancelling whoever uses a pod never cuts one of those calls short.
class RunPods : public std::enable_shared_from_this<RunPods> {
 public:
  RunPods(kube::Cluster cluster, std::shared_ptr<const RunSpec> run, Notify notify);

  [[nodiscard]] const std::string& run_id() const { return run_id_; }
  [[nodiscard]] const RunSpec& run() const { return *run_; }
  [[nodiscard]] const std::string& shell() const { return run_->worker.shell; }
  /// Random, and known to no task by its pod's name or labels.
  [[nodiscard]] const std::string& mark_id() const { return mark_id_; }
  Async<Result<void>> connect() { return tracker_.synced(); }

  std::shared_ptr<RunPod> request();
  /// Says at once why the pod is waiting, if it is.
  Async<std::optional<StartFailure>> await_running(std::shared_ptr<RunPod> pod);

  Async<Result<kube::Exec, kube::ExecEnd>> exec(
      const RunPod& pod, std::vector<std::string> command,
      kube::ExecInput input = kube::ExecInput::none) const;
  /// Whether the pod runs a command that nothing is wrong with.
  Async<bool> takes_commands(std::shared_ptr<RunPod> pod);

  /// For a pod that has been running: why it no longer is.
  [[nodiscard]] std::optional<std::string> loss(const RunPod& pod) const;
  Async<std::optional<std::string>> await_loss(std::shared_ptr<RunPod> pod, Duration patience);

  /// Waits for the API server's answer to the delete. Only for a busy pod does it wait for the
  /// node too, so that its command has really stopped.
  static Async<> release(std::shared_ptr<RunPod> pod);

  /// Gives the names of the pods that could not be deleted.
  Async<std::vector<std::string>> release_all();

 private:
  static Async<> tend(std::shared_ptr<RunPods> self, std::shared_ptr<RunPod> pod);
  static Async<> send_heartbeat(std::shared_ptr<RunPods> self, std::shared_ptr<RunPod> pod);
  Async<> create(std::shared_ptr<RunPod> pod);
  Async<> await_end(std::shared_ptr<RunPod> pod);
  Async<> ask_for_hidden_cause(std::string uid);
  Async<bool> remove(std::shared_ptr<RunPod> pod);
  [[nodiscard]] std::optional<Trouble> obstacle(const RunPod& pod) const;

  kube::Cluster cluster_;
  std::shared_ptr<const RunSpec> run_;
  Notify notify_;
  std::string run_id_;
  std::string mark_id_;
  kube::PodTracker tracker_;
  std::size_t requested_ = 0;
  std::set<std::shared_ptr<RunPod>> unsettled_;
  std::vector<std::string> left_behind_;
  std::set<Reason> explained_;
  std::optional<Trouble> hidden_cause_;  // From one pod's Events. They share a template.
  Instant next_cause_lookup_;
  TaskGroup tenders_;
  TaskGroup heartbeats_;
};

}  // namespace podpool::runs
