#include "config/job_spec.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "input/names.hpp"
#include "pods/template_reader.hpp"

namespace podpool {
namespace {

constexpr int max_retries = 1'000'000;

std::string read_object_name(const Field& field) {
  std::string name = field.text();
  if (!is_dns_subdomain(name)) field.fail("must be lower-case letters, digits, dashes and dots");
  return name;
}

void read_prefix(const Field& field, JobSpec& job) {
  const std::string& prefix = job.name_prefix = field.text_or(job.name + "-");
  const std::size_t longest = max_job_name_length(job.engine) - job_hash_digits - 3;
  if (prefix.size() > longest) {
    field.fail(fmt::format("'{}' leaves no room for a key; {} allows at most {} characters", prefix,
                           name_of(job.engine), longest));
  }
  if (!is_dns_label(prefix + "a")) {
    field.fail(fmt::format("'{}' must be lower-case letters, digits and dashes", prefix));
  }
  if (job.engine == Engine::volcano && (prefix.empty() || prefix.front() < 'a')) {
    field.fail(fmt::format(
        "'{}' must start with a letter, because Volcano names a Service after the job", prefix));
  }
}

void read_short_pod(const Field& worker, JobSpec& job) {
  job.worker = read_worker(worker);
  if (job.worker.image.empty()) worker["image"].fail("is required");
  if (!job.worker.init_script.empty() && job.worker.command.empty()) {
    worker["initScript"].fail("needs `command`, because it replaces the image's entry point");
  }
  if (worker["namePrefix"]) worker["namePrefix"].fail("belongs beside `worker`, not inside it");
}

void read_pod(const Field& field, JobSpec& job) {
  const Field worker = field["worker"];
  if (field["template"] || field["templateFile"]) {
    const Field source = field[pod_form_of(field)];
    job.pod_template = std::make_shared<const Json>(read_given_template(field));
    require_images(*job.pod_template, source);
  } else {
    read_short_pod(worker, job);
  }
  if (field["priorityClass"]) job.priority_class = read_object_name(field["priorityClass"]);

  const Field memory = field["memory"];
  if (!memory) return;
  if (worker["memory"]) memory.fail("cannot be set with `worker.memory`");
  memory.allow_keys({"base", "perItem"});
  job.memory = {memory["base"].quantity(),
                memory["perItem"] ? memory["perItem"].quantity() : Quantity()};
  if (job.memory->base.milli == 0) memory["base"].fail("must be more than zero");
}

void read_volcano(const Field& field, JobSpec& job) {
  if (job.engine != Engine::volcano) {
    for (const char* key : {"queue", "minAvailable", "retryPolicy"}) {
      if (field[key]) field[key].fail("needs `engine: volcano`");
    }
    return;
  }
  if (field["queue"]) job.queue = read_object_name(field["queue"]);
  if (job.queue == "root") field["queue"].fail("Volcano takes no jobs in the root queue");
  if (!is_label_value(job.queue)) field["queue"].fail("must be at most 63 characters");
  const Field least = field["minAvailable"];
  job.min_available = least ? least.count(1, job.replicas) : job.replicas;
  if (const Field policy = field["retryPolicy"];
      policy && policy.one_of({"application", "replica"}) == "replica") {
    job.retry_policy = RetryPolicy::replica;
  }
}

JobSpec pick_job(const Field& root, const std::string& wanted) {
  const auto jobs = read_jobs(root["jobs"], root["namespace"] ? root["namespace"].dns_label() : "");
  std::string names;
  for (const JobSpec& job : jobs) {
    if (job.name == wanted || (wanted.empty() && jobs.size() == 1)) return job;
    names += (names.empty() ? "" : ", ") + job.name;
  }
  root["jobs"].fail(names.empty() ? "is empty" : "choose with --template one of " + names);
}

}  // namespace

std::size_t max_job_name_length(Engine engine) {
  if (engine == Engine::batch) return max_label_length;
  // Room for the highest index there can be, so that more replicas never change a job's name.
  return max_label_length - fmt::formatted_size("-{}-{}", volcano_task_name, max_job_replicas - 1);
}

JobSpec read_job(const std::string& name, const Field& field) {
  field.allow_keys({"engine", "namespace", "namePrefix", "worker", "memory", "deadline", "replicas",
                    "retries", "ttlAfterFinished", "queue", "priorityClass", "minAvailable",
                    "retryPolicy", "template", "templateFile"});
  JobSpec job{.name = name};
  if (field["engine"] && field["engine"].one_of({"batch", "volcano"}) == "volcano") {
    job.engine = Engine::volcano;
  }
  if (field["namespace"]) job.namespace_name = field["namespace"].dns_label();
  read_prefix(field["namePrefix"], job);
  read_pod(field, job);
  if (const Field deadline = field["deadline"]) {
    job.deadline = deadline.duration();
    if (job.deadline < 1s) deadline.fail("must be at least 1s");
  }
  if (field["ttlAfterFinished"]) job.ttl_after_finished = field["ttlAfterFinished"].duration();
  if (field["replicas"]) job.replicas = field["replicas"].count(1, max_job_replicas);
  if (field["retries"]) job.retries = field["retries"].count(0, max_retries);
  read_volcano(field, job);
  return job;
}

std::vector<JobSpec> read_jobs(const Field& field, const std::string& default_namespace) {
  std::vector<JobSpec> jobs;
  for (const auto& [name, entry] : field.entries()) {
    if (!is_dns_label(name)) entry.fail("a job's name is lower-case letters, digits and dashes");
    JobSpec job = read_job(name, entry);
    if (job.namespace_name.empty()) job.namespace_name = default_namespace;
    for (const JobSpec& other : jobs) {
      if (other.name_prefix == job.name_prefix && other.namespace_name == job.namespace_name &&
          other.engine == job.engine) {
        entry["namePrefix"].fail(fmt::format("is also the prefix of job '{}'", other.name));
      }
    }
    jobs.push_back(std::move(job));
  }
  return jobs;
}

Result<JobSpec> load_job(const std::filesystem::path& path, const std::string& wanted) {
  return read_input([&] {
    const Document document = Document::load(path);
    const Field root = document.root();
    if (!root) root.fail("the job file is empty; it needs `worker`");
    if (root["apiVersion"]) {
      root["apiVersion"].fail(fmt::format(
          "this is a Kubernetes manifest, and -f takes a podpool job file. To run its pods, "
          "submit a file that holds `templateFile: {}`; to create it as it is, use kubectl",
          path.filename().string()));
    }
    if (root["jobs"] || !wanted.empty()) return pick_job(root, wanted);
    constexpr std::size_t max_stem_length = 30;
    const std::string stem = to_name_part(path.stem().string().substr(0, max_stem_length));
    return read_job(stem.empty() ? "job" : stem, root);
  });
}

}  // namespace podpool
