#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "pods/worker.hpp"
#include "runs/tar.hpp"

namespace podpool::runs {

/// Its value is the id of the run that made the pod.
inline constexpr std::string_view run_label = "podpool/run";

/// A run file, checked and complete.
struct RunSpec {
  std::string name;
  std::string namespace_name;  // Empty if the file names none.
  WorkerSpec worker;
  std::shared_ptr<const Json> pod_template;  // If set, `worker` gives only names and the shell.
  std::vector<InputFile> files;
  std::vector<std::string> outputs;  // Shell patterns.
  std::vector<std::string> commands;
  int multiply = 1;
  int lanes = 1;
  int retries = 0;
  bool reuse_pods = false;
  std::optional<Duration> timeout;
  Duration startup_timeout = 5min;
  /// For a pod whose image or configuration keeps failing, where waiting seldom helps.
  Duration broken_pod_timeout = 1min;
  Duration abandon_after = 1min;

  [[nodiscard]] std::size_t task_count() const {
    return commands.size() * static_cast<std::size_t>(multiply);
  }
  [[nodiscard]] const std::string& command(std::size_t task) const {
    return commands[task % commands.size()];
  }
};

/// Throws InputError.
RunSpec read_run(const Field& root);
Result<RunSpec> load_run(const std::filesystem::path& path);

/// A pod that idles until it is deleted, or until `abandon_after` passes without a heartbeat.
std::string idle_pod_manifest(const RunSpec& run, std::string_view run_id, std::string_view name);

/// What to exec in such a pod.
std::vector<std::string> heartbeat_command(const RunSpec& run);
std::string task_script(const RunSpec& run, std::size_t task);

/// What must be the same for an earlier success to stand for this task.
std::string task_identity(const RunSpec& run, std::size_t task);

}  // namespace podpool::runs
