#include "jobs/job_record.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <tuple>

#include "jobs/volcano_index.hpp"
#include "pool/pod_marks.hpp"

namespace podpool::jobs {
namespace {

std::string entry_of(const Json& map, std::string_view key) {
  const auto found = map.find(key);
  return found != map.end() && found->is_string() ? found->get<std::string>() : "";
}

void read_batch_state(const Json& status, JobRecord& job) {
  // `active` counts pods that have not started too.
  const char* running = value_at(status, "/ready").is_null() ? "/active" : "/ready";
  if (integer_at(status, running) > 0) job.state = JobState::running;
  for (const Json& condition : value_at(status, "/conditions")) {
    if (text_at(condition, "/status") != "True") continue;
    const std::string type = text_at(condition, "/type");
    if (type == "Complete" || type == "Failed") {
      job.state = type == "Failed" ? JobState::failed : JobState::succeeded;
      job.reason = type == "Failed" ? text_at(condition, "/reason") : "";
      job.message = type == "Failed" ? text_at(condition, "/message") : "";
      return;
    }
    if (type == "Suspended") job.reason = type;
    // The outcome is decided, but the pods are still ending.
    if (type == "SuccessCriteriaMet" || type == "FailureTarget") job.state = JobState::running;
  }
}

void read_volcano_state(const Json& object, JobRecord& job) {
  const Json& status = value_at(object, "/status");
  const std::string phase = text_at(status, "/state/phase");
  job.reason = text_at(status, "/state/reason");
  job.message = text_at(status, "/state/message");
  if (phase.empty() || phase == "Pending") return;
  job.state = JobState::running;
  if (phase == "Completed") job.state = JobState::succeeded;
  if (phase == "Failed" || phase == "Terminated" || phase == "Aborted")
    job.state = JobState::failed;
  if (phase != "Running" && phase != "Completed" && phase != "Failed") job.reason = phase;
  const std::int64_t runs = integer_at(object, "/spec/maxRetry");
  if (phase == "Failed" && job.reason.empty() && runs > 0 &&
      integer_at(status, "/retryCount") >= runs) {
    job.reason = "MaxRetryExceeded";
  }
}

void read_containers(const Json& pod, JobRecord& job) {
  job.container = entry_of(value_at(pod, "/metadata/annotations"), default_container_annotation);
  if (job.container.empty()) job.container = text_at(pod, "/spec/containers/0/name");
  job.has_helpers = value_at(pod, "/spec/containers").size() > 1;
}

}  // namespace

std::string JobRecord::pod_selector() const {
  if (address.engine == Engine::volcano) return "volcano.sh/job-name=" + address.name;
  return "batch.kubernetes.io/controller-uid=" + uid;
}

JobRecord read_job_record(Engine engine, const Json& object) {
  const Json& metadata = value_at(object, "/metadata");
  const Json& annotations = value_at(metadata, "/annotations");
  JobRecord job{
      .address = {engine, text_at(metadata, "/namespace"), text_at(metadata, "/name")},
      .uid = text_at(metadata, "/uid"),
      .created = parse_timestamp(text_at(metadata, "/creationTimestamp")).value_or(WallTime()),
      .deleting = !text_at(metadata, "/deletionTimestamp").empty(),
      .template_name = entry_of(value_at(metadata, "/labels"), job_template_label),
      .key = entry_of(annotations, job_key_annotation),
      .input_hash = entry_of(annotations, job_input_annotation)};
  if (engine == Engine::batch) {
    read_batch_state(value_at(object, "/status"), job);
    job.replicas = integer_at(object, "/spec/completions");
    read_containers(value_at(object, "/spec/template"), job);
  } else {
    read_volcano_state(object, job);
    job.replicas = integer_at(object, "/spec/tasks/0/replicas");
    const Json& pod = value_at(object, "/spec/tasks/0/template");
    read_containers(pod, job);
    job.needs_new_volcano = needs_new_volcano(pod);
  }
  if (job.deleting && !job.finished()) job.reason = "Deleting";
  return job;
}

Json to_json(const JobRecord& job) {
  Json json{{"name", job.address.name},
            {"namespace", job.address.namespace_name},
            {"engine", name_of(job.address.engine)},
            {"uid", job.uid},
            {"state", name_of(job.state)},
            {"created", format_timestamp(job.created)}};
  const auto add_if_set = [&](const char* name, const std::string& value) {
    if (!value.empty()) json[name] = value;
  };
  add_if_set("reason", job.reason);
  add_if_set("message", job.message);
  add_if_set("template", job.template_name);
  add_if_set("key", job.key);
  return json;
}

Json to_json(const std::vector<JobRecord>& jobs) {
  Json list = Json::array();
  for (const JobRecord& job : jobs) list.push_back(to_json(job));
  return list;
}

std::vector<JobGroup> group_jobs(std::vector<JobRecord> jobs, bool with_finished,
                                 std::optional<std::size_t> head) {
  std::ranges::sort(jobs, [](const JobRecord& a, const JobRecord& b) {
    return std::tie(b.created, a.address.namespace_name, a.address.name) <
           std::tie(a.created, b.address.namespace_name, b.address.name);
  });
  std::vector<JobGroup> groups{{"running"}, {"pending"}, {"finished"}};
  for (JobRecord& job : jobs) {
    JobGroup& group = job.finished() ? groups.back() : groups[static_cast<std::size_t>(job.state)];
    if (head && group.jobs.size() >= *head) {
      ++group.omitted;
    } else {
      group.jobs.push_back(std::move(job));
    }
  }
  if (!with_finished) groups.pop_back();
  return groups;
}

std::vector<JobRecord> flatten(const std::vector<JobGroup>& groups) {
  std::vector<JobRecord> jobs;
  for (const JobGroup& group : groups)
    jobs.insert(jobs.end(), group.jobs.begin(), group.jobs.end());
  return jobs;
}

}  // namespace podpool::jobs
