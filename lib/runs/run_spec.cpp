#include "runs/run_spec.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "input/names.hpp"
#include "pods/pod_builder.hpp"
#include "pods/template_reader.hpp"
#include "runs/file_lists.hpp"

namespace podpool::runs {
namespace {

constexpr int max_tasks = 1'000'000;
constexpr int max_lanes = 10'000;
constexpr int max_retries = 1000;
// Linux's limit for one argument.
constexpr std::size_t max_script_bytes = (128U << 10U) - 1;
// Leaves room in a pod's name for the run's id and the pod's number.
constexpr std::size_t max_prefix_length = 40;

// The first process gets only the signals that it traps, and a shell runs traps only between
// commands or in `wait`. When it exits, the kernel ends every other process of the container.
constexpr std::string_view idle_script = R"(trap 'exit 0' TERM INT; trap : USR1
while :; do sleep {} & wait $!; [ $? -gt 128 ] || break; kill $!; done
echo 'podpool run has gone silent'; exit 1)";

Duration read_duration(const Field& field, Duration least) {
  const Duration span = field.duration();
  if (span < least) field.fail(fmt::format("must be at least {}s", to_seconds(least)));
  return span;
}

WorkerSpec read_short_pod(const Field& root) {
  const Field field = root["worker"];
  WorkerSpec worker = read_worker(field);
  for (const char* key : {"command", "args"}) {
    if (field[key]) field[key].fail("a run's commands go under `tasks`");
  }
  for (const char* key : {"image", "nodeSelector"}) {
    if (root[key] && field[key]) root[key].fail("is also set under `worker`");
  }
  worker.image = root["image"].text_or(worker.image);
  if (worker.image.empty()) root["image"].fail("is required");
  if (root["nodeSelector"]) worker.node_selector = root["nodeSelector"].labels();
  if (!root["nodeSelector"] && !field["nodeSelector"]) {
    worker.node_selector = {{"kubernetes.io/os", "linux"}};
  }
  worker.grace_period = worker.grace_period.value_or(1s);
  return worker;
}

Json read_full_pod(const Field& root) {
  const Field source = root[pod_form_of(root)];
  Json pod = read_given_template(root);
  Json& spec = pod["spec"];
  Json& container = worker_container(pod);
  if (root["image"]) container["image"] = root["image"].text();
  if (root["nodeSelector"]) spec["nodeSelector"] = root["nodeSelector"].labels();
  require_images(pod, source);
  for (const char* key : {"hostPID", "shareProcessNamespace"}) {
    if (spec.contains(key) && spec[key] == true) {
      source.fail(fmt::format("cannot set {}: a run signals the container's first process", key));
    }
  }
  // They are about a command that does not run here.
  for (const char* probe : {"startupProbe", "livenessProbe", "readinessProbe"})
    container.erase(probe);
  pod["metadata"].erase("namespace");
  spec["restartPolicy"] = "Never";
  spec.emplace("terminationGracePeriodSeconds", 1);
  return pod;
}

void read_pod(const Field& root, RunSpec& run) {
  WorkerSpec& worker = run.worker;
  if (root["template"] || root["templateFile"]) {
    run.pod_template = std::make_shared<const Json>(read_full_pod(root));
    worker.container_name = text_at(worker_container(*run.pod_template), "/name");
  } else {
    worker = read_short_pod(root);
  }
  const std::string stem = to_name_part(
      (worker.name_prefix.empty() ? run.name : worker.name_prefix).substr(0, max_prefix_length));
  worker.name_prefix = (stem.empty() ? "run" : stem) + "-";
}

void read_tasks(const Field& root, RunSpec& run) {
  for (const Field& task : root["tasks"].items()) {
    if (task.is_mapping()) task.fail("must be text; put a command that holds ': ' in quotes");
    const std::string& command = run.commands.emplace_back(task.text());
    if (trim(command).empty()) task.fail("is empty");
    if (command.find('\0') != std::string::npos) task.fail("holds a NUL character");
    if (run.worker.init_script.size() + command.size() >= max_script_bytes) {
      task.fail("is longer than the 128 KiB that Linux allows a command");
    }
  }
  if (run.commands.empty()) root["tasks"].fail("needs at least one command");
  if (root["multiply"]) run.multiply = root["multiply"].count(1, max_tasks);
  if (run.task_count() > max_tasks) {
    root["tasks"].fail(fmt::format("makes {} tasks; the most is {}", run.task_count(), max_tasks));
  }
}

}  // namespace

RunSpec read_run(const Field& root) {
  if (!root) root.fail("the run file is empty; it needs `image` and `tasks`");
  root.allow_keys({"name", "image", "ns", "workers_num", "multiply", "nodeSelector", "tasks",
                   "worker", "timeout", "retries", "reusePods", "startupTimeout", "abandonAfter",
                   "template", "templateFile", "files", "outputs"});
  RunSpec run{.name = root["name"].text_or("run")};
  if (root["ns"]) run.namespace_name = root["ns"].dns_label();
  read_pod(root, run);
  read_tasks(root, run);
  if (root["workers_num"]) run.lanes = root["workers_num"].count(1, max_lanes);
  if (root["retries"]) run.retries = root["retries"].count(0, max_retries);
  run.reuse_pods = root["reusePods"].boolean_or(false);
  run.files = read_input_files(root["files"]);
  run.outputs = read_output_patterns(
      root["outputs"], std::span(run.files).first(run.reuse_pods ? run.files.size() : 0));
  if (root["timeout"]) run.timeout = read_duration(root["timeout"], 100ms);
  if (root["startupTimeout"]) {
    run.broken_pod_timeout = run.startup_timeout = read_duration(root["startupTimeout"], 1s);
  }
  if (root["abandonAfter"]) run.abandon_after = read_duration(root["abandonAfter"], 5s);
  return run;
}

Result<RunSpec> load_run(const std::filesystem::path& path) {
  return read_input([&] {
    const Document document = Document::load(path);
    return read_run(document.root());
  });
}

std::string idle_pod_manifest(const RunSpec& run, std::string_view run_id, std::string_view name) {
  const WorkerSpec& worker = run.worker;
  Json pod = run.pod_template ? *run.pod_template : build_template(worker);
  pod["metadata"]["labels"][run_label] = run_id;
  complete_template(pod, {{"app.kubernetes.io/managed-by", "podpool"}}, worker.name_prefix);
  const auto patience = std::chrono::ceil<std::chrono::seconds>(run.abandon_after);
  set_shell_script(pod, worker.shell, fmt::format(idle_script, patience.count()));
  return to_text(pod_manifest(std::move(pod), name));
}

std::vector<std::string> heartbeat_command(const RunSpec& run) {
  return {run.worker.shell, "-c", "kill -USR1 1"};
}

std::string task_identity(const RunSpec& run, std::size_t task) {
  return to_text(Json::array({task_script(run, task), run.outputs}));
}

std::string task_script(const RunSpec& run, std::size_t task) {
  // In the task's own shell, so that what the script exports reaches the command.
  const std::string& init = run.worker.init_script;
  return (init.empty() ? init : init + "\n") + run.command(task);
}

}  // namespace podpool::runs
