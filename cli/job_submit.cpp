#include "jobs/job_submit.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "cli/console.hpp"
#include "cli/setup.hpp"
#include "input/names.hpp"
#include "io/event_loop.hpp"
#include "jobs/job_cause.hpp"
#include "pods/pod_builder.hpp"

namespace podpool::cli {
namespace {

constexpr int random_key_length = 8;
constexpr Duration replace_patience = 10min;

/// Goes through the reader of job files, so that it has the same checks and defaults.
JobSpec read_quick_job(const JobSubmitOptions& options) {
  if (options.image.empty()) throw InputError("give a job file with -f, or an image with --image");
  Json job{{"engine", options.engine}, {"retries", 0}};
  Json& worker = job["worker"];
  worker["image"] = options.image;
  worker["gpu"] = options.gpu;
  const auto add_quantity = [&](const std::string& name, const std::string& text) {
    if (text.empty()) return;
    if (const auto amount = Quantity::parse(text); !amount) {
      throw InputError(amount.error().during("--" + name).message);
    }
    worker[name] = text;
  };
  add_quantity("cpu", options.cpu);
  add_quantity("memory", options.memory);
  for (const std::string& word : options.command) {
    worker["command"].push_back(escape_expansion(word));
  }
  const Document document = Document::from_json(std::move(job), "");
  return read_job("job", document.root());
}

Async<int> submit(kube::Cluster cluster, jobs::JobManifest manifest, JobSubmitOptions options) {
  const jobs::SubmitOptions how{options.replace, replace_patience};
  auto submitted = co_await jobs::submit_job(cluster, std::move(manifest), how);
  if (!submitted) co_return fail(exit_failed, submitted.error().message);
  jobs::JobRecord& job = submitted->job;
  const bool json = options.output.json();
  if (!json) {
    print(fmt::format("Job {} {} in namespace {}.\n", job.address.name, name_of(submitted->result),
                      job.address.namespace_name));
  }
  if (options.wait) {
    const Notify tell = [](std::string_view cause) { note(fmt::format("podpool: {}", cause)); };
    auto last = co_await jobs::await_outcome(cluster, job, tell);
    if (!last) co_return fail(exit_failed, "cannot wait for the job: " + last.error().message);
    job = std::move(*last);
    if (!job.finished()) co_return fail(exit_failed, "the job was deleted before it finished");
    if (!json) {
      print(fmt::format("Job {} {}{}{}.\n", job.address.name, name_of(job.state),
                        job.reason.empty() ? "" : ": ", printable(job.reason)));
      for (const auto line : split(job.message, '\n')) {
        if (!line.empty()) print(fmt::format("  {}\n", printable(line)));
      }
    }
  }
  if (json) print(to_text(to_json(*submitted), 2) + "\n");
  co_return job.state == jobs::JobState::failed ? exit_failed : exit_done;
}

}  // namespace

int job_submit(const JobSubmitOptions& options) {
  if (!options.file.empty() && !options.command.empty()) {
    return fail(exit_usage, "a command after `--` goes with --image, not with a file");
  }
  auto spec = options.file.empty() ? read_input([&] { return read_quick_job(options); })
                                   : load_job(options.file, options.template_name);
  if (!spec) return fail(exit_usage, spec.error().message);
  if (const auto valid = check_namespace(options.cluster); !valid) {
    return fail(exit_usage, valid.error().message);
  }
  EventLoop loop;
  const auto client = connect_cluster(loop, options.cluster);
  if (!client && !options.dry_run) return fail(exit_usage, client.error().message);
  spec->namespace_name =
      choose_namespace(options.cluster, spec->namespace_name, client ? client->get() : nullptr);

  const std::string key = options.key.value_or(generate_name("", loop.random(), random_key_length));
  auto manifest = jobs::build_job(*spec, key, options.items);
  if (!manifest) return fail(exit_usage, "--" + manifest.error().message);
  if (options.dry_run) return print(manifest->text + "\n") ? exit_done : exit_failed;
  return loop.run(submit({loop.executor(), &loop, *client}, std::move(*manifest), options));
}

}  // namespace podpool::cli
