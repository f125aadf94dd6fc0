#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <set>

#include "input/names.hpp"
#include "jobs/job_cause.hpp"
#include "jobs/job_submit.hpp"
#include "jobs/volcano_index.hpp"

namespace podpool::jobs {
namespace {

Result<JobSpec> parse(const std::string& text) {
  return read_input([&] {
    const Document document = Document::parse(text, "job.yaml");
    return read_job("plan", document.root());
  });
}

Json manifest_of(const std::string& text, const std::string& key = "k", std::int64_t items = 0) {
  return Json::parse(build_job(*parse(text), key, items)->text);
}

std::string at(const Json& root, std::string_view pointer) {
  return to_text(value_at(root, pointer));
}

TEST(JobManifest, KeepsTheHashesAndNamesOfTheFirstRelease) {
  const auto built = [](const std::string& name, const std::string& text, const std::string& key) {
    const Document document = Document::parse(text, "");
    return *build_job(read_job(name, document.root()), key, 0);
  };
  const std::string batch =
      "{namespace: ns, replicas: 2, worker: {image: i, labels: {a: b}, env: {A: b}}, memory: "
      "{base: 1Gi}}";
  const std::string volcano =
      "{namespace: ns, engine: volcano, replicas: 2, worker: {image: i, cpu: {limit: 2}}, memory: "
      "{base: 1Gi}}";
  EXPECT_EQ(built("plan", batch, "a").input_hash.substr(0, 16), "7873bca7de7d9215");
  EXPECT_EQ(built("train", volcano, "a").input_hash.substr(0, 16), "47ba58f30190764f");
  const JobManifest shortened = built("plan", batch, std::string(70, 'k'));
  EXPECT_EQ(shortened.input_hash.substr(0, 16), "ebf67b1780e4021b");
  EXPECT_EQ(shortened.address.other_name, "plan-" + std::string(44, 'k') + "--5c6ced41eb6f");
  EXPECT_TRUE(is_dns_label(shortened.address.name + "-9999"));
}

TEST(JobManifest, RefusesMoreHostsThanVolcanoCanList) {
  const auto with = [](int replicas) {
    return build_job(
        *parse("{worker: {image: i}, engine: volcano, replicas: " + std::to_string(replicas) + "}"),
        std::string(40, 'k'), 0);
  };
  EXPECT_TRUE(with(1000));
  EXPECT_NE(with(2400).error().message.find("128 KiB"), std::string::npos);
}

TEST(JobCause, ASidecarHidesNeitherSuccessNorFailure) {
  const auto state_with = [](const std::vector<Phase>& phases) {
    JobRecord job{.replicas = 2, .key = "k"};
    std::vector<Pod> pods;
    pods.reserve(phases.size());
    for (const Phase phase : phases)
      pods.push_back({.phase = phase, .outlived = phase != Phase::running});
    explain_by_pods(job, pods);
    return job.state;
  };
  EXPECT_EQ(state_with({Phase::succeeded, Phase::running}), JobState::running);
  EXPECT_EQ(state_with({Phase::succeeded, Phase::succeeded}), JobState::succeeded);
  EXPECT_EQ(state_with({Phase::failed, Phase::running}), JobState::failed);
}

TEST(JobName, IsValidAndUniqueForAnyKey) {
  for (const std::string engine : {"batch", "volcano"}) {
    const JobSpec spec = *parse("{worker: {image: i}, engine: " + engine + "}");
    const std::string hashed = job_address(spec, "A")->name.substr(spec.name_prefix.size());
    const std::vector<std::string> keys{"a",
                                        "A",
                                        "a-",
                                        "a_b",
                                        "a-b",
                                        "a--b",
                                        "a.b",
                                        "a,b!=c",
                                        "日本",
                                        "-",
                                        " ",
                                        "../x",
                                        hashed,
                                        std::string(58, 'x'),
                                        std::string(59, 'x'),
                                        std::string(900, 'x') + "1",
                                        std::string(900, 'x') + "2"};
    std::set<std::string> names;
    for (const std::string& key : keys) {
      const std::string name = job_address(spec, key)->name;
      EXPECT_TRUE(is_dns_label(engine == "batch" ? name : name + "-worker-9999")) << name;
      EXPECT_TRUE(names.insert(name).second) << name;
    }
    EXPECT_TRUE(names.contains("plan-a-b"));
  }
}

TEST(JobName, RefusesAKeyThatCannotReachTheJobUnchanged) {
  const JobSpec spec = *parse("worker: {image: i}");
  for (const std::string& key :
       {std::string(), std::string("a\0b", 3), std::string("\xFF"), std::string(1025, 'x')}) {
    EXPECT_FALSE(job_address(spec, key));
  }
}

TEST(BatchJob, MemoryIsBasePlusItemsRoundedUp) {
  const std::string text = "{worker: {image: i}, memory: {base: 3000Mi, perItem: 500k}}";
  const std::string resources = "/spec/template/spec/containers/0/resources";
  EXPECT_EQ(at(manifest_of(text, "k", 400), resources),
            R"({"limits":{"memory":"3191Mi"},"requests":{"memory":"3191Mi"}})");
  EXPECT_EQ(at(manifest_of(text), resources + "/limits/memory"), R"("3000Mi")");
  EXPECT_FALSE(build_job(*parse(text), "k", max_job_items));
}

TEST(BatchJob, CarriesItsLimitsAndItsKey) {
  const Json job = manifest_of(
      "{worker: {image: i}, deadline: 12h, retries: 2, ttlAfterFinished: 1h, replicas: 3}",
      "$(HOME)");
  EXPECT_EQ(job["spec"]["activeDeadlineSeconds"], 43200);
  EXPECT_EQ(job["spec"]["backoffLimit"], 2);
  EXPECT_EQ(job["spec"]["ttlSecondsAfterFinished"], 3600);
  EXPECT_EQ(job["spec"]["completions"], 3);
  const Json& pod = job["spec"]["template"]["spec"];
  EXPECT_EQ(pod["restartPolicy"], "Never");
  EXPECT_FALSE(pod.contains("activeDeadlineSeconds"));
  EXPECT_EQ(at(pod, "/containers/0/env/3"), R"json({"name":"JOB_KEY","value":"$$(HOME)"})json");
}

TEST(VolcanoJob, AttachesTheRetryPolicyAndCountsRuns) {
  const std::string job = "engine: volcano\nworker: {image: i}\nretries: 0\n";
  const Json whole = manifest_of(job);
  EXPECT_EQ(whole["spec"]["maxRetry"], 1);
  EXPECT_EQ(
      at(whole, "/spec/tasks/0/policies"),
      R"([{"action":"RestartJob","event":"PodEvicted"},{"action":"RestartJob","event":"PodFailed"}])");
  EXPECT_EQ(at(manifest_of(job + "retryPolicy: replica"), "/spec/tasks/0/policies/1/action"),
            R"("RestartPod")");
}

TEST(VolcanoJob, TheReserveNeverTakesARequestToZero) {
  const auto requests = [](const std::string& worker) {
    return at(manifest_of("{engine: volcano, worker: {image: i, " + worker + "}}"),
              "/spec/tasks/0/template/spec/containers/0/resources/requests");
  };
  EXPECT_EQ(requests("cpu: 2, memory: 8G"), R"({"cpu":"1900m","memory":"7G"})");
  EXPECT_EQ(requests("cpu: 100m, memory: 1G"), R"({"cpu":"50m","memory":"500M"})");
  EXPECT_EQ(requests("cpu: {limit: 2, reserve: 0}, memory: {request: 1G, limit: 8G}"),
            R"({"cpu":"2","memory":"1G"})");
}

TEST(VolcanoJob, HasSharedMemoryPluginsAndNoSidecar) {
  const Json job = manifest_of("{engine: volcano, replicas: 4, worker: {image: i, memory: 2Gi}}");
  EXPECT_EQ(job["spec"]["minAvailable"], 4);
  EXPECT_TRUE(job["spec"]["plugins"].contains("svc") && job["spec"]["plugins"].contains("env"));
  const Json& pod = job["spec"]["tasks"][0]["template"];
  EXPECT_EQ(pod["metadata"]["annotations"]["sidecar.istio.io/inject"], "false");
  EXPECT_EQ(at(pod, "/spec/volumes/0/emptyDir"), R"({"medium":"Memory","sizeLimit":"2Gi"})");
}

Json volcano_pod(const std::string& worker) {
  return manifest_of("{engine: volcano, replicas: 2, worker: {image: i, " + worker +
                     "}}")["spec"]["tasks"][0]["template"];
}

TEST(VolcanoJob, ChangesACommandOnlyWhereAnyImageCanRunIt) {
  const auto words = [](const std::string& worker, const std::string& key) {
    return value_at(volcano_pod(worker), "/spec/containers/0/" + key);
  };
  EXPECT_EQ(words("command: [/bin/bash, run.sh]", "command").size(), 6U);
  EXPECT_EQ(words("args: [sh, -c, run]", "args").size(), 7U);
  EXPECT_EQ(to_text(words("args: [bash]", "args")), R"(["bash"])");
  EXPECT_EQ(to_text(words("command: [train, sh]", "command")), R"(["train","sh"])");
  EXPECT_EQ(to_text(words("args: ['$$$(JOB_INDEX)', '$$(JOB_INDEX)$']", "args")),
            R"json(["$$$(VC_TASK_INDEX)","$$(JOB_INDEX)$"])json");
  EXPECT_EQ(words("command: [sh, x], env: {JOB_INDEX: mine}", "command").size(), 2U);
}

TEST(VolcanoJob, KnowsWhichPodsAnOldVolcanoLeavesWithoutAnIndex) {
  for (const char* worker :
       {"command: [train]", "cpu: 1", "command: [sh, x], env: {RANK: $(JOB_INDEX)}"})
    EXPECT_TRUE(needs_new_volcano(volcano_pod(worker))) << worker;
  for (const char* worker :
       {"command: [sh, x]", "args: [$(JOB_INDEX), $$(JOB_INDEX)]", "env: {JOB_INDEX: mine}"})
    EXPECT_FALSE(needs_new_volcano(volcano_pod(worker))) << worker;
}

TEST(JobSpec, ErrorsNameThePlaceAndTheCause) {
  const std::string volcano = "worker: {image: i}\nengine: volcano\n";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"deadline: 1h", "worker.image: is required"},
      {"worker: {image: i}\nqueue: q", "job.yaml:2: queue: needs `engine: volcano`"},
      {"worker: {image: i, memory: 1Gi}\nmemory: {base: 1Gi}", "cannot be set with"},
      {"worker: {image: i}\nmemory: {base: 1GB}", "memory.base: '1GB' is not a quantity"},
      {volcano + "namePrefix: 7up-", "job.yaml:3: namePrefix: '7up-' must start with a letter"},
      {volcano + "namePrefix: a.b-", "must be lower-case letters, digits and dashes"},
      {volcano + "namePrefix: " + std::string(37, 'x'), "at most 36"},
      {volcano + "queue: root", "root queue"},
      {volcano + "replicas: 2\nminAvailable: 3", "from 1 to 2"}};
  for (const auto& [text, wanted] : cases) {
    const auto job = parse(text);
    ASSERT_FALSE(job) << wanted;
    EXPECT_NE(job.error().message.find(wanted), std::string::npos) << job.error().message;
  }
}

TEST(Resubmission, LeavesOnlyAnUnfinishedJobWithTheSameInput) {
  const JobSpec spec = *parse("worker: {image: i}");
  const JobManifest wanted = *build_job(spec, "k", 1);
  const JobRecord same = read_job_record(Engine::batch, Json::parse(wanted.text));
  EXPECT_EQ(*plan_submission(wanted, std::nullopt, true), Submission::created);
  EXPECT_EQ(*plan_submission(wanted, same, false), Submission::unchanged);
  EXPECT_EQ(*plan_submission(wanted, same, true), Submission::replaced);
  EXPECT_EQ(*plan_submission(*build_job(spec, "k", 2), same, false), Submission::replaced);

  JobRecord other = same;
  other.deleting = true;
  EXPECT_EQ(*plan_submission(wanted, other, false), Submission::replaced);
  other = same;
  other.state = JobState::failed;
  EXPECT_EQ(*plan_submission(wanted, other, false), Submission::replaced);
  other.key.clear();
  EXPECT_EQ(plan_submission(wanted, other, true).error().reason, name_taken_reason);
}

TEST(JobRecord, StateFollowsEachEnginesStatus) {
  const auto state = [](Engine engine, const std::string& status) {
    return name_of(read_job_record(engine, Json::parse(R"({"status":)" + status + "}")).state);
  };
  const auto condition = [&](const std::string& type) {
    return state(Engine::batch, R"({"conditions":[{"status":"True","type":")" + type + "\"}]}");
  };
  EXPECT_EQ(state(Engine::batch, R"({"active":1,"ready":0})"), "pending");
  EXPECT_EQ(state(Engine::batch, R"({"active":1,"ready":1})"), "running");
  EXPECT_EQ(condition("FailureTarget"), "running");
  EXPECT_EQ(condition("Failed"), "failed");
  EXPECT_EQ(condition("Complete"), "succeeded");
  EXPECT_EQ(state(Engine::volcano, "null"), "pending");
  EXPECT_EQ(state(Engine::volcano, R"({"state":{"phase":"Restarting"}})"), "running");
  EXPECT_EQ(state(Engine::volcano, R"({"state":{"phase":"Completed"}})"), "succeeded");
  EXPECT_EQ(state(Engine::volcano, R"({"state":{"phase":"Aborted"}})"), "failed");
}

TEST(JobGroups, AreNewestFirstAndCutOneByOne) {
  const auto job = [](const char* name, JobState state, int minute) {
    return JobRecord{.address = {.name = name}, .created = WallTime(1min * minute), .state = state};
  };
  const std::vector jobs{job("old", JobState::running, 1), job("done", JobState::failed, 9),
                         job("queued", JobState::pending, 5), job("new", JobState::running, 2)};
  const auto names = [](const std::vector<JobGroup>& groups) {
    std::string text;
    for (const JobRecord& listed : flatten(groups)) text += listed.address.name + " ";
    return text;
  };
  EXPECT_EQ(names(group_jobs(jobs, false, std::nullopt)), "new old queued ");
  EXPECT_EQ(names(group_jobs(jobs, true, 1)), "new queued done ");
  EXPECT_EQ(group_jobs(jobs, true, 1).front().omitted, 1U);
}

}  // namespace
}  // namespace podpool::jobs
