#include "jobs/job_manifest.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/locale/encoding_utf.hpp>
#include <boost/multiprecision/cpp_int.hpp>
#include <limits>
#include <nlohmann/json.hpp>

#include "crypto/crypto.hpp"
#include "input/names.hpp"
#include "jobs/volcano_index.hpp"
#include "pods/pod_builder.hpp"

namespace podpool::jobs {
namespace {

constexpr std::size_t max_key_bytes = 1024;
constexpr std::size_t max_variable_bytes = 128U << 10U;  // Linux's limit.
constexpr std::string_view istio_key = "sidecar.istio.io/inject";
constexpr std::int64_t milli_per_mebibyte = std::int64_t{1000} << 20U;
// Room on a node for its own daemons, when the limit is a whole machine.
constexpr Quantity cpu_reserve{100};
constexpr Quantity memory_reserve{1'000'000'000'000};
constexpr Quantity default_shm_size{1024 * milli_per_mebibyte};

std::string hash_of(std::string_view text) { return to_hex(sha256(text)); }

std::int64_t whole_seconds(Duration span) {
  return std::chrono::ceil<std::chrono::seconds>(span).count();
}

Result<Quantity> memory_for(const JobSpec::Memory& memory, std::int64_t items) {
  boost::multiprecision::int128_t milli = memory.per_item.milli;
  milli = milli * items + memory.base.milli + milli_per_mebibyte - 1;
  milli -= milli % milli_per_mebibyte;
  if (milli > std::numeric_limits<std::int64_t>::max()) {
    return Error{fmt::format("items: {} would need more memory than can be requested", items)};
  }
  return Quantity{static_cast<std::int64_t>(milli)};
}

bool is_indexed(const JobSpec& spec) { return spec.engine == Engine::batch && spec.replicas > 1; }

/// An indexed job's pods are called NAME-INDEX, which too must fit a label.
std::string with_room_for_index(const std::string& name) {
  const std::size_t room = max_label_length - fmt::formatted_size("-{}", max_job_replicas - 1);
  if (name.size() <= room) return name;
  return fmt::format("{}--{}", to_name_part(name.substr(0, room - job_hash_digits - 2)),
                     hash_of(name).substr(0, job_hash_digits));
}

/// They go first, so that the template's own variables can refer to them.
void add_variables(Json& container, std::string_view key, std::int64_t items) {
  Json env = Json::array();
  env.push_back({{"name", "JOB_KEY"}, {"value", escape_expansion(key)}});
  env.push_back({{"name", "JOB_ITEMS"}, {"value", std::to_string(items)}});
  for (const Json& entry : value_at(container, "/env")) {
    const std::string name = text_at(entry, "/name");
    if (name != "JOB_KEY" && name != "JOB_ITEMS") env.push_back(entry);
  }
  container["env"] = std::move(env);
}

void add_index(const JobSpec& spec, Json& pod) {
  Json& env = worker_container(pod)["env"];
  const auto is_index = [](const Json& entry) { return text_at(entry, "/name") == "JOB_INDEX"; };
  if (std::ranges::any_of(env, is_index)) return;
  Json index{{"name", "JOB_INDEX"}};
  if (spec.replicas == 1) {
    index["value"] = "0";
  } else {
    index["valueFrom"]["fieldRef"]["fieldPath"] = fmt::format(
        "metadata.annotations['{}']",
        is_indexed(spec) ? "batch.kubernetes.io/job-completion-index" : volcano_index_key);
  }
  env.insert(env.begin(), std::move(index));
  if (spec.engine == Engine::volcano && spec.replicas > 1) pass_index_on_any_volcano(pod);
}

/// A proxy that never exits would keep the job from finishing. Older Istio reads the annotation.
void opt_out_of_istio(Json& pod) {
  Json& metadata = pod["metadata"];
  if (metadata["labels"].contains(istio_key) ||
      value_at(metadata, "/annotations").contains(istio_key))
    return;
  metadata["labels"][istio_key] = metadata["annotations"][istio_key] = "false";
}

void add_volcano_defaults(WorkerSpec& worker) {
  if (!worker.cpu.reserve) worker.cpu.reserve = cpu_reserve;
  if (!worker.memory.reserve) worker.memory.reserve = memory_reserve;
  if (!worker.shm_size) worker.shm_size = worker.memory.limit.value_or(default_shm_size);
}

Json described_pod(const JobSpec& spec, const std::optional<Quantity>& memory) {
  if (!spec.pod_template) {
    WorkerSpec worker = spec.worker;
    if (memory) worker.memory = {.request = memory, .limit = memory};
    if (spec.engine == Engine::volcano) add_volcano_defaults(worker);
    return build_template(worker);
  }
  Json pod = *spec.pod_template;
  pod["metadata"].erase("namespace");
  if (memory) {
    Json& resources = worker_container(pod)["resources"];
    resources["requests"]["memory"] = resources["limits"]["memory"] = memory->text();
  }
  return pod;
}

void complete_pod(const JobSpec& spec, Json& pod) {
  complete_template(pod, {{std::string(job_template_label), spec.name}}, "");
  pod["metadata"].erase("generateName");
  if (!spec.priority_class.empty()) pod["spec"]["priorityClassName"] = spec.priority_class;
}

Json batch_spec(const JobSpec& spec, Json pod) {
  Json job{{"parallelism", spec.replicas},
           {"completions", spec.replicas},
           {"backoffLimit", spec.retries},
           {"template", std::move(pod)}};
  if (spec.deadline) job["activeDeadlineSeconds"] = whole_seconds(*spec.deadline);
  return job;
}

Json volcano_spec(const JobSpec& spec, Json pod) {
  for (const char* place : {"labels", "annotations"})
    pod["metadata"][place].emplace(istio_key, "false");
  pod["spec"]["restartPolicy"] = "Never";  // Volcano counts only the failures of whole pods.
  // Volcano has no deadline of its own.
  if (spec.deadline) pod["spec"]["activeDeadlineSeconds"] = whole_seconds(*spec.deadline);
  const char* action = spec.retry_policy == RetryPolicy::application ? "RestartJob" : "RestartPod";
  Json policies = Json::array();
  for (const char* event : {"PodEvicted", "PodFailed"}) {
    policies.push_back({{"event", event}, {"action", action}});
  }
  // Volcano counts runs, not repeats, and reads 0 as 3.
  const int runs = spec.retries + 1;
  const Json task{{"name", volcano_task_name},          {"replicas", spec.replicas},
                  {"minAvailable", spec.min_available}, {"maxRetry", runs},
                  {"policies", std::move(policies)},    {"template", std::move(pod)}};
  Json job{{"schedulerName", "volcano"},
           {"queue", spec.queue},
           {"minAvailable", spec.min_available},
           {"maxRetry", runs},
           {"tasks", Json::array({task})}};
  // Replicas must find each other before they are ready.
  job["plugins"]["svc"] = Json::array({"--publish-not-ready-addresses"});
  job["plugins"]["env"] = Json::array();
  if (!spec.priority_class.empty()) job["priorityClassName"] = spec.priority_class;
  return job;
}

/// Of the variable in which Volcano's svc plugin lists every replica.
std::size_t host_list_bytes(const std::string& job, int replicas) {
  std::size_t bytes = fmt::formatted_size("VC_{}_HOSTS=", volcano_task_name);
  for (int i = 0; i < replicas; ++i)
    bytes += fmt::formatted_size("{0}-{1}-{2}.{0},", job, volcano_task_name, i);
  return bytes;
}

/// It is stored on jobs, and another hash has a running job replaced. So for one description it
/// never changes, and keeps the name and the restart policy that such a job was first given.
std::string input_hash_of(const JobSpec& spec, Json job, const std::string& plain_name) {
  job["metadata"]["name"] = plain_name;
  if (spec.engine == Engine::batch && spec.retries > 0 && !spec.pod_template) {
    job["spec"]["template"]["spec"]["restartPolicy"] = "OnFailure";
  }
  return hash_of(to_text(job));
}

/// What podpool adds of its own accord, which no hash includes.
void add_conveniences(const JobSpec& spec, Json& job) {
  const bool is_batch = spec.engine == Engine::batch;
  Json& pod = is_batch ? job["template"] : job["tasks"][0]["template"];
  add_index(spec, pod);
  keep_last_words(pod);
  opt_out_of_istio(pod);
  if (is_indexed(spec)) job["completionMode"] = "Indexed";
  // Its policy would shut out Prometheus, and take over any other of the job's name.
  if (!is_batch) job["plugins"]["svc"].push_back("--disable-network-policy");
}

}  // namespace

Result<JobAddress> job_address(const JobSpec& spec, std::string_view key) {
  if (key.empty() || key.size() > max_key_bytes) {
    return Error{fmt::format("key: must be 1 to {} bytes long", max_key_bytes)};
  }
  // The conversion drops what is not UTF-8.
  if (key.find('\0') != key.npos ||
      boost::locale::conv::utf_to_utf<char>(key.data(), key.data() + key.size()) != key) {
    return Error{"key: must be UTF-8 text with no NUL character"};
  }
  const std::size_t room = max_job_name_length(spec.engine) - spec.name_prefix.size();
  std::string part = to_name_part(key);
  if (part != key || part.size() > room) {
    part = to_name_part(part.substr(0, room - job_hash_digits - 2));
    part =
        fmt::format("{}--{}", part.empty() ? "k" : part, hash_of(key).substr(0, job_hash_digits));
  }
  JobAddress address{spec.engine, spec.namespace_name, spec.name_prefix + part};
  if (std::string shorter = with_room_for_index(address.name); shorter != address.name) {
    address.other_name = std::move(shorter);
    if (is_indexed(spec)) std::swap(address.name, address.other_name);
  }
  return address;
}

Result<JobManifest> build_job(const JobSpec& spec, std::string_view key, std::int64_t items) {
  const auto address = job_address(spec, key);
  if (!address) return address.error();

  const bool is_batch = spec.engine == Engine::batch;
  if (!is_batch && host_list_bytes(address->name, spec.replicas) > max_variable_bytes) {
    return Error{fmt::format(
        "key: with {} replicas, Volcano's list of the hosts of job {} would exceed the 128 KiB of "
        "a variable; use a shorter key or prefix, or fewer replicas",
        spec.replicas, address->name)};
  }
  std::optional<Quantity> memory;
  if (spec.memory) {
    const auto amount = memory_for(*spec.memory, items);
    if (!amount) return amount.error();
    memory = *amount;
  }
  Json pod = described_pod(spec, memory);
  const Labels labels = pod["metadata"].value("labels", Labels());
  add_variables(worker_container(pod), key, items);
  complete_pod(spec, pod);

  Json job{{"apiVersion", is_batch ? "batch/v1" : "batch.volcano.sh/v1alpha1"}, {"kind", "Job"}};
  job["spec"] = (is_batch ? batch_spec : volcano_spec)(spec, std::move(pod));
  job["spec"]["ttlSecondsAfterFinished"] = whole_seconds(spec.ttl_after_finished);
  Json& metadata = job["metadata"];
  metadata["name"] = address->name;
  if (!spec.namespace_name.empty()) metadata["namespace"] = spec.namespace_name;
  metadata["labels"] = labels;
  metadata["labels"].emplace("app.kubernetes.io/managed-by", "podpool");
  metadata["labels"][std::string(job_template_label)] = spec.name;
  metadata["annotations"][std::string(job_key_annotation)] = key;
  const bool is_shortened = is_indexed(spec) && !address->other_name.empty();
  const std::string input_hash =
      input_hash_of(spec, job, is_shortened ? address->other_name : address->name);
  add_conveniences(spec, job["spec"]);
  metadata["annotations"][std::string(job_input_annotation)] = input_hash;
  return JobManifest{*address, std::string(key), input_hash, to_text(job, 2)};
}

}  // namespace podpool::jobs
