#include "cli/command_line.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <functional>
#include <span>

#include "base/text.hpp"
#include "base/version.hpp"
#include "cli/console.hpp"
#include "config/job_spec.hpp"

namespace podpool::cli {
namespace {

/// Collects the subcommands, and remembers which one was chosen.
class Commands {
 public:
  template <class Options>
  std::pair<CLI::App&, Options&> add(CLI::App& parent, const std::string& name,
                                     const std::string& summary, const std::string& examples,
                                     int (*run)(const Options&)) {
    const auto options = std::make_shared<Options>();
    CLI::App* command = parent.add_subcommand(name, summary);
    command->footer("Examples:\n" + examples);
    command->callback([this, options, run] { chosen_ = [options, run] { return run(*options); }; });
    return {*command, *options};
  }

  [[nodiscard]] int run_chosen() const { return chosen_(); }

 private:
  std::function<int()> chosen_;
};

void add_cluster_options(CLI::App& command, ClusterOptions& options) {
  command
      .add_option("--kubeconfig", options.kubeconfig,
                  "Default: KUBECONFIG, ~/.kube/config, or the pod's service account")
      ->type_name("FILE");
  command.add_option("--context", options.context, "The kubeconfig context")->type_name("NAME");
  command.add_option("-n,--namespace", options.namespace_name, "The namespace")->type_name("NAME");
}

void add_daemon_options(CLI::App& command, DaemonOptions& options) {
  command.add_option("--server", options.server, "Default: PODPOOL_URL, or http://127.0.0.1:8780")
      ->type_name("URL");
  command
      .add_option("--token-file", options.token_file,
                  "Default: PODPOOL_TOKEN, or PODPOOL_TOKEN_FILE")
      ->type_name("FILE");
  command.add_option("--ca-file", options.ca_file, "Authority to trust. Default: PODPOOL_CA_FILE")
      ->type_name("FILE");
}

void add_output_option(CLI::App& command, OutputOptions& options) {
  command.add_option("-o,--output", options.format, "How to print")
      ->check(CLI::IsMember({"table", "json"}));
}

void add_log_options(CLI::App& command, LogOptions& options) {
  command.add_option("--log-format", options.format, "Default: text")
      ->check(CLI::IsMember({"text", "json"}));
  command.add_option("--log-level", options.level, "Default: info")
      ->check(CLI::IsMember({"debug", "info", "warn", "error"}));
}

void add_gateway(CLI::App& app, Commands& commands) {
  auto [command, options] = commands.add(
      app, "gateway", "Serve Dask clusters to the outside, and to Dask Gateway's client",
      "  podpool gateway --listen :8000 --server http://podpool:8780 --token-file read-only.token",
      run_gateway);
  command.add_option("--listen", options.listen, "Default: 127.0.0.1:8000")->type_name("HOST:PORT");
  command.add_option("--profile", options.profile, "For Dask Gateway's client. Default: dask")
      ->type_name("NAME");
  auto* certificate =
      command.add_option("--tls-cert-file", options.cert_file, "For HTTPS")->type_name("FILE");
  certificate->needs(command.add_option("--tls-key-file", options.key_file, "Its key")
                         ->type_name("FILE")
                         ->needs(certificate));
  command
      .add_option("--proxy-address", options.proxy_address,
                  "Where clients reach this port, if its URL is an HTTP proxy's")
      ->type_name("HOST:PORT");
  command
      .add_option("--start-timeout", options.start_timeout,
                  "How long a client waits for its scheduler. Default: 10m")
      ->type_name("DURATION");
  command
      .add_option("--drain-timeout", options.drain_timeout,
                  "How long a stop waits for connections. Default: 10m")
      ->type_name("DURATION");
  command
      .add_option("--max-connections", options.max_connections,
                  "To schedulers and dashboards. Default: 10000")
      ->check(CLI::PositiveNumber);
  command
      .add_option("--max-owner-connections", options.max_owner_connections,
                  "To those of one user, or one configured pool. Default: 2500")
      ->check(CLI::PositiveNumber);
  add_log_options(command, options.log);
  add_daemon_options(command, options.daemon);
}

void add_serve(CLI::App& app, Commands& commands, Serve serve) {
  auto [command, options] = commands.add(
      app, "serve", "Run the daemon",
      "  podpool serve --config pools.yaml\n"
      "  WORKER_IMAGE=ghcr.io/dask/dask podpool serve    # one pool, from the Dask variables",
      serve);
  command.add_option("-c,--config", options.config, "YAML or JSON")->type_name("FILE");
  command.add_option("--listen", options.listen, "Overrides `listen`")->type_name("HOST:PORT");
  command.add_option("--state-dir", options.state_dir, "Overrides `stateDir`")->type_name("DIR");
  add_log_options(command, options.log);
  add_cluster_options(command, options.cluster);
}

void add_check(CLI::App& app, Commands& commands) {
  auto [command, options] = commands.add(
      app, "check", "Validate a configuration, dry-run its templates and name missing permissions",
      "  podpool check --config pools.yaml\n  podpool check --config pools.yaml --offline",
      check_config);
  command.add_option("-c,--config", options.config, "Default: the Dask variables")
      ->type_name("FILE");
  command.add_option("--listen", options.listen, "As for `serve`")->type_name("HOST:PORT");
  command.add_flag("--offline", options.offline,
                   "Ask neither the cluster nor the sources of demand");
  add_output_option(command, options.output);
  add_cluster_options(command, options.cluster);
}

void add_status(CLI::App& app, Commands& commands) {
  auto [command, options] = commands.add(
      app, "status", "Show pools, and why workers are missing",
      "  podpool status\n  podpool status dask --watch\n  podpool status -o json", status);
  command.add_option("POOL", options.pool, "Only this pool, with its recent failures");
  command.add_flag("-w,--watch", options.watch, "Print again whenever it changes");
  add_output_option(command, options.output);
  add_daemon_options(command, options.daemon);
}

void add_scale(CLI::App& app, Commands& commands) {
  auto [command, options] =
      commands.add(app, "scale", "Set a pool's target",
                   "  podpool scale dask 20\n  podpool scale dask 0 --wait --timeout 2m", scale);
  command.add_option("POOL", options.pool, "The pool")->required();
  command.add_option("N", options.target, "The number of workers")->required();
  auto* wait = command.add_flag("--wait", options.wait, "Until exactly that many are running");
  command.add_option("--timeout", options.timeout, "For --wait. Default: 10m")
      ->type_name("DURATION")
      ->needs(wait);
  add_output_option(command, options.output);
  add_daemon_options(command, options.daemon);
}

void add_retire(CLI::App& app, Commands& commands) {
  auto [command, options] = commands.add(
      app, "retire", "Remove these workers, busy or not, and lower a target that callers set",
      "  podpool retire dask dask-worker-x7k2p tcp://10.0.0.7:4121", retire);
  command.add_option("POOL", options.pool, "The pool")->required();
  command.add_option("WORKER", options.workers, "Pod names, IPs or addresses")->required();
  add_output_option(command, options.output);
  add_daemon_options(command, options.daemon);
}

void add_drain(CLI::App& app, Commands& commands) {
  auto [command, options] =
      commands.add(app, "drain", "Replace these workers, each once it has finished its work",
                   "  podpool drain dask dask-worker-x7k2p\n  podpool drain --node node-7", drain);
  command.add_option("POOL", options.pool, "The pool; with --node, all by default");
  command.add_option("WORKER", options.workers, "Pod names, IPs or addresses");
  command.add_option("--node", options.node, "Every worker on this node; cordon it first");
  add_output_option(command, options.output);
  add_daemon_options(command, options.daemon);
}

void add_profiles(CLI::App& app, Commands& commands) {
  auto [command, options] =
      commands.add(app, "profiles", "Show the profiles that you can make a pool from",
                   "  podpool profiles", list_profiles);
  add_output_option(command, options.output);
  add_daemon_options(command, options.daemon);
}

void add_create(CLI::App& app, Commands& commands) {
  auto [command, options] =
      commands.add(app, "create", "Make a pool of your own from a profile",
                   "  podpool create maps --profile render --set memory=8Gi", create_pool);
  command.add_option("NAME", options.pool, "The new pool's name")->required();
  command.add_option("--profile", options.profile, "See `podpool profiles`")->required();
  command
      .add_option("--env", options.variables,
                  "A secret variable for the workers; with no value, this shell's")
      ->type_name("NAME[=VALUE]")
      ->allow_extra_args(false);
  command.add_option("--set", options.settings, "A parameter; may be repeated")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
  add_output_option(command, options.output);
  add_daemon_options(command, options.daemon);
}

void add_delete(CLI::App& app, Commands& commands) {
  auto [command, options] =
      commands.add(app, "delete", "Delete a pool that was made from a profile, busy or not",
                   "  podpool delete maps", delete_pool);
  command.add_option("NAME", options.pool, "The pool")->required();
  command.add_flag("!--no-wait", options.wait, "Do not wait until its pods are gone");
  add_daemon_options(command, options.daemon);
}

void add_usage(CLI::App& app, Commands& commands) {
  auto [command, options] = commands.add(
      app, "usage", "Show the hours of pods, CPU, memory and GPUs, by owner and profile",
      "  podpool usage\n  podpool usage --since 2026-01-01 --until 2026-03-31 -o csv", usage);
  command.add_option("--since", options.since, "The first UTC day. Default: the month's first")
      ->type_name("DATE");
  command.add_option("--until", options.until, "The last. Default: today")->type_name("DATE");
  command.add_option("-o,--output", options.output.format, "How to print")
      ->check(CLI::IsMember({"table", "csv", "json"}));
  add_daemon_options(command, options.daemon);
}

void add_run(CLI::App& app, Commands& commands) {
  auto [command, options] = commands.add(
      app, "run", "Run a list of shell commands in pods",
      "  podpool run -j tasks.yaml\n  podpool run -j tasks.yaml --output-dir results --resume",
      run);
  command.add_option("-j,--job", options.file, "The run file")->type_name("FILE")->required();
  CLI::Option* folder = command
                            .add_option("--output-dir", options.output_dir,
                                        "Put task N's outputs, stdout and stderr in DIR/N")
                            ->type_name("DIR");
  command.add_flag("--resume", options.resume, "Run only what has not succeeded there")
      ->needs(folder);
  add_output_option(command, options.output);
  add_cluster_options(command, options.cluster);
}

CLI::Option* add_engine_option(CLI::App& command, std::string& engine, const std::string& help) {
  return command.add_option("--engine", engine, help)->check(CLI::IsMember({"batch", "volcano"}));
}

/// CLI11 alone would read 010 as 8.
CLI::Validator count_from(std::int64_t least, std::int64_t most = 1'000'000'000) {
  const auto read = [least, most](std::string& text) -> std::string {
    const auto count = parse_integer<std::int64_t>(text);
    if (!count || *count < least || *count > most) {
      return "must be a whole number from " + std::to_string(least) + " to " + std::to_string(most);
    }
    text = std::to_string(*count);
    return "";
  };
  return {read, ""};
}

void add_goal(CLI::App& app, Commands& commands) {
  auto [command, options] = commands.add(app, "goal", "Set the bounds within which a pool is sized",
                                         "  podpool goal dask 0 20\n  podpool goal dask 5", goal);
  command.add_option("POOL", options.pool, "The pool")->required();
  command.add_option("MIN", options.minimum, "The fewest workers")
      ->required()
      ->transform(count_from(0));
  command.add_option("MAX", options.maximum, "The most. Default: MIN, which fixes the size")
      ->transform(count_from(0));
  add_output_option(command, options.output);
  add_daemon_options(command, options.daemon);
}

void add_logs(CLI::App& app, Commands& commands) {
  auto [command, options] =
      commands.add(app, "logs", "Print what a pool's workers have written",
                   "  podpool logs dask\n  podpool logs dask dask-worker-x7k2p --follow", logs);
  command.add_option("POOL", options.pool, "The pool")->required();
  command.add_option("WORKER", options.worker, "A pod name, IP or address. Default: all");
  command.add_option("--tail", options.tail, "Each worker's last lines. Default: 100")
      ->transform(count_from(0));
  command.add_flag("-f,--follow", options.follow, "Until interrupted, or until WORKER is gone");
  add_daemon_options(command, options.daemon);
}

/// Takes a job's command off the arguments, because CLI11 would split a word like `[a,b]`.
std::vector<std::string> take_job_command(std::span<char*>& arguments) {
  using namespace std::string_view_literals;
  const auto mark = std::ranges::find(arguments, "--"sv);
  if (mark == arguments.end() || arguments.size() < 3 || arguments[2] != "submit"sv) return {};
  std::vector<std::string> words(mark + 1, arguments.end());
  arguments = {arguments.begin(), mark};
  return words;
}

void add_job_submit(CLI::App& job, Commands& commands, std::vector<std::string> job_command) {
  auto [command, options] =
      commands.add(job, "submit", "Submit a job, from a file or from options",
                   "  podpool job submit -f plan.yaml --key district-7 --items 400 --wait\n"
                   "  podpool job submit --image busybox --memory 64Mi -- echo hello",
                   job_submit);
  options.command = std::move(job_command);
  auto* file =
      command.add_option("-f,--file", options.file, "A job, or a configuration with `jobs`");
  file->type_name("FILE");
  command.add_option("--template", options.template_name, "Which of those jobs")->needs(file);
  command.add_option("--key", options.key, "Identifies the work. Default: random");
  command.add_option("--items", options.items, "For memory.perItem")
      ->transform(count_from(0, max_job_items));
  command.add_flag("--replace", options.replace, "Restart even an unchanged, unfinished job");
  auto* wait = command.add_flag("--wait", options.wait, "Exit with the job's outcome");
  command.add_flag("--dry-run", options.dry_run, "Only print the manifest")->excludes(wait);
  for (CLI::Option* quick :
       {command.add_option("--image", options.image,
                           "For a job without a file; its command follows `--`"),
        add_engine_option(command, options.engine, "Default: batch"),
        command.add_option("--cpu", options.cpu, "Such as 2 or 500m"),
        command.add_option("--memory", options.memory, "Such as 4Gi"),
        command.add_option("--gpu", options.gpu, "NVIDIA GPUs")->transform(count_from(0, 1000))}) {
    quick->excludes(file);
  }
  add_output_option(command, options.output);
  add_cluster_options(command, options.cluster);
}

void add_job_list(CLI::App& job, Commands& commands) {
  auto [command, options] =
      commands.add(job, "list", "List running and pending jobs, newest first",
                   "  podpool job list\n  podpool job list --all --head 5 -A", job_list);
  command.add_flag("--all", options.all, "Finished jobs too");
  command.add_option("--head", options.head, "At most this many in each group")
      ->transform(count_from(1));
  command.add_flag("-A,--all-namespaces", options.all_namespaces, "In every namespace");
  add_output_option(command, options.output);
  add_cluster_options(command, options.cluster);
}

void add_job_scope(CLI::App& command, JobScope& scope) {
  add_engine_option(command, scope.engine, "If both have a job of this name");
  add_cluster_options(command, scope.cluster);
}

void add_job_logs(CLI::App& job, Commands& commands) {
  auto [command, options] = commands.add(job, "logs", "Print the logs of a job's pods",
                                         "  podpool job logs plan-7 --follow --tail 20", job_logs);
  command.add_option("NAME", options.name, "The job")->required();
  command.add_option("--tail", options.tail, "Only each pod's last lines")
      ->transform(count_from(0));
  command.add_flag("-f,--follow", options.follow, "Until the job ends");
  command.add_option("--pod", options.pod, "Only this pod");
  command.add_option("-c,--container", options.container, "Default: each pod's default container");
  add_job_scope(command, options.scope);
}

void add_job_delete(CLI::App& job, Commands& commands) {
  auto [command, options] = commands.add(job, "delete", "Delete jobs and their pods",
                                         "  podpool job delete plan-7", job_delete);
  command.add_option("NAME", options.names, "The jobs")->required();
  add_job_scope(command, options.scope);
}

void add_job(CLI::App& app, Commands& commands, std::vector<std::string> job_command) {
  CLI::App& job = *app.add_subcommand("job", "Submit and manage batch and Volcano jobs");
  job.require_subcommand(1);
  job.footer("Examples:\n  podpool job submit --image busybox -- echo hello\n  podpool job list");
  add_job_submit(job, commands, std::move(job_command));
  add_job_list(job, commands);
  add_job_logs(job, commands);
  add_job_delete(job, commands);
}

}  // namespace

int run_command_line(int argc, char** argv, Serve serve) {
  CLI::App app("podpool autoscales pools of worker pods on Kubernetes.", "podpool");
  app.set_version_flag("--version", "podpool " + std::string(version()));
  app.footer(
      "Examples:\n  podpool serve --config pools.yaml\n  podpool scale dask 20 --wait\n\n"
      "`podpool COMMAND --help` says more. Exit status: 0 done, 1 failed, 2 wrong usage or "
      "configuration.");
  app.require_subcommand(0, 1);
  Commands commands;
  add_serve(app, commands, serve);
  add_gateway(app, commands);
  add_check(app, commands);
  add_status(app, commands);
  add_scale(app, commands);
  add_goal(app, commands);
  add_retire(app, commands);
  add_drain(app, commands);
  add_logs(app, commands);
  add_profiles(app, commands);
  add_create(app, commands);
  add_delete(app, commands);
  add_usage(app, commands);
  add_run(app, commands);
  std::span arguments(argv, static_cast<std::size_t>(argc));
  add_job(app, commands, take_job_command(arguments));

  try {
    app.parse(static_cast<int>(arguments.size()), arguments.data());
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? exit_done : exit_usage;
  }
  if (!app.get_subcommands().empty()) return commands.run_chosen();
  std::cerr << app.help();
  return exit_usage;
}

}  // namespace podpool::cli
