#include "check/cluster_check.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "check/permissions.hpp"
#include "input/names.hpp"
#include "jobs/job_calls.hpp"
#include "jobs/job_manifest.hpp"
#include "kube/calls.hpp"

namespace podpool::check {
namespace {

constexpr kube::Resource access_reviews{"/apis/authorization.k8s.io/v1",
                                        "selfsubjectaccessreviews"};
constexpr Duration review_timeout = 10s;

struct Trial {
  std::string subject;
  Result<kube::Call> call;
};

kube::Call review_call(const Permission& permission) {
  const auto slash = permission.resource.find('/');
  Json review{{"apiVersion", "authorization.k8s.io/v1"}, {"kind", "SelfSubjectAccessReview"}};
  review["spec"]["resourceAttributes"] = {
      {"namespace", permission.namespace_name},
      {"verb", permission.verb},
      {"group", permission.group},
      {"resource", permission.resource.substr(0, slash)},
      {"subresource", slash == std::string::npos ? "" : permission.resource.substr(slash + 1)},
      {"name", permission.name}};
  return {.verb = "create",
          .target = access_reviews.path(""),
          .body = to_text(review),
          .timeout = review_timeout};
}

kube::Call dry_run_call(std::string path, std::string manifest) {
  kube::Call call{.verb = "create", .target = std::move(path), .body = std::move(manifest)};
  net::add_query(call.target, "dryRun", "All");
  net::add_query(call.target, "fieldValidation", "Strict");
  return call;
}

Result<kube::Call> job_trial(const JobSpec& spec, std::uint64_t random) {
  const auto job = jobs::build_job(spec, generate_name("check-", random), 0);
  if (!job) return job.error();
  return dry_run_call(jobs::job_path({spec.engine, spec.namespace_name}), job->text);
}

std::vector<Trial> trials(const Config& config, std::uint64_t random) {
  std::vector<Trial> list;
  list.reserve(config.pools.size() + config.jobs.size());
  const auto add = [&](const std::string& kind, const PoolSpec& pool) {
    std::optional<std::string> block_command;
    if (pool.policy.mode == PoolMode::blocks) block_command = "true";
    const auto& variants = pool.policy.variants;
    for (std::size_t i = 0; i < std::max<std::size_t>(1, variants.size()); ++i) {
      const Json pod =
          worker_manifest(pool, generate_name(pool.name_prefix, random), block_command, i);
      list.push_back({kind + " " + pool.name + (variants.empty() ? "" : "/" + variants[i].name),
                      dry_run_call(kube::pods.path(pool.namespace_name), to_text(pod))});
    }
    if (!pool.scheduler) return;
    const PoolSpec scheduler = scheduler_spec_of(pool);
    const Json pod =
        worker_manifest(scheduler, generate_name(scheduler.name_prefix, random), std::nullopt);
    list.push_back({"scheduler of " + kind + " " + pool.name,
                    dry_run_call(kube::pods.path(pool.namespace_name), to_text(pod))});
  };
  for (const PoolSpec& pool : config.pools) add("pool", pool);
  for (const Profile& profile : config.profiles) {
    add("profile", profile.sample);
    for (const auto& [choice, sample] : profile.choice_samples) add(choice + " of profile", sample);
  }
  for (const JobSpec& job : config.jobs)
    list.push_back({"job " + job.name, job_trial(job, random)});
  return list;
}

Finding judge_trial(std::string subject, const kube::ApiResult<std::string>& reply) {
  if (reply) return {Verdict::ok, std::move(subject), "the template passes a dry run"};
  if (reply.error().code == 404 && reply.error().reason.empty()) {
    return {Verdict::failed, std::move(subject), "the cluster has no such API; is it installed?"};
  }
  // Quota is the last thing that admission looks at, and a pool waits for room.
  const bool full = reply.error().trouble().reason == Reason::quota_exceeded;
  return {full ? Verdict::warning : Verdict::failed, std::move(subject), reply.error().message};
}

}  // namespace

Async<Result<std::vector<Finding>>> check_cluster(std::shared_ptr<kube::Client> client,
                                                  Config config, std::uint64_t random) {
  std::vector<Finding> findings;
  const std::vector<Permission> needed = needed_permissions(config);
  for (const Permission& permission : needed) {
    const auto review = co_await client->send_for_json(review_call(permission));
    if (!review) co_return Error{review.error().message};
    if (value_at(*review, "/status/allowed") == true) continue;
    findings.push_back(
        {is_optional(permission) ? Verdict::warning : Verdict::failed, "permissions",
         fmt::format("missing: {} in namespace {}", permission.text(), permission.namespace_name)});
  }
  if (findings.empty()) {
    findings.push_back(
        {Verdict::ok, "permissions", fmt::format("all {} are granted", needed.size())});
  }

  // They are granted together, so the first that is missing stands for a hundred.
  for (const Permission& permission : usage_permissions(config)) {
    const auto review = co_await client->send_for_json(review_call(permission));
    if (!review) co_return Error{review.error().message};
    if (value_at(*review, "/status/allowed") == true) continue;
    findings.push_back({Verdict::warning, "usage",
                        fmt::format("it is off, for lack of rights such as {} in namespace {}",
                                    permission.text(), permission.namespace_name)});
    break;
  }

  const auto hosts = [](const Profile& profile) { return profile.sample.hosts_scheduler(); };
  if (config.daemon_access.url.empty() &&
      (std::ranges::any_of(config.profiles, hosts) ||
       std::ranges::any_of(config.pools, &PoolSpec::hosts_scheduler))) {
    findings.push_back({Verdict::warning, "serviceUrl",
                        "it is not set, so hosted schedulers call the address of one replica, and "
                        "lose it with that"});
  }

  std::vector<Trial> list = trials(config, random);
  for (Trial& trial : list) {
    if (!trial.call) {
      findings.push_back({Verdict::failed, trial.subject, trial.call.error().message});
      continue;
    }
    const auto reply = co_await client->send(std::move(*trial.call));
    findings.push_back(judge_trial(std::move(trial.subject), reply));
  }
  co_return findings;
}

}  // namespace podpool::check
