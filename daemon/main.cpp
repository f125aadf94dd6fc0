#include <CLI/CLI.hpp>
#include <csignal>
#include <functional>

#include "base/version.hpp"
#include "console.hpp"
#include "options.hpp"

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

void add_serve(CLI::App& app, Commands& commands) {
  auto [command, options] = commands.add(
      app, "serve", "Run the daemon",
      "  podpool serve --config pools.yaml\n"
      "  WORKER_IMAGE=ghcr.io/dask/dask podpool serve    # one pool, from the Dask variables",
      serve);
  command.add_option("-c,--config", options.config, "YAML or JSON")->type_name("FILE");
  command.add_option("--listen", options.listen, "Overrides `listen`")->type_name("HOST:PORT");
  command.add_option("--state-dir", options.state_dir, "Overrides `stateDir`")->type_name("DIR");
  command.add_option("--log-format", options.log_format, "Default: text")
      ->check(CLI::IsMember({"text", "json"}));
  command.add_option("--log-level", options.log_level, "Default: info")
      ->check(CLI::IsMember({"debug", "info", "warn", "error"}));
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
  auto [command, options] =
      commands.add(app, "retire", "Remove these workers, busy or not, and lower the target",
                   "  podpool retire dask dask-worker-x7k2p tcp://10.0.0.7:4121", retire);
  command.add_option("POOL", options.pool, "The pool")->required();
  command.add_option("WORKER", options.workers, "Pod names, IPs or addresses")->required();
  add_output_option(command, options.output);
  add_daemon_options(command, options.daemon);
}

int run_command_line(int argc, char** argv) {
  CLI::App app("podpool autoscales pools of worker pods on Kubernetes.", "podpool");
  app.set_version_flag("--version", "podpool " + std::string(version()));
  app.footer(
      "Examples:\n  podpool serve --config pools.yaml\n  podpool scale dask 20 --wait\n\n"
      "`podpool COMMAND --help` says more. Exit status: 0 done, 1 failed, 2 wrong usage or "
      "configuration.");
  app.require_subcommand(0, 1);
  Commands commands;
  add_serve(app, commands);
  add_status(app, commands);
  add_scale(app, commands);
  add_retire(app, commands);

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? exit_done : exit_usage;
  }
  if (!app.get_subcommands().empty()) return commands.run_chosen();
  std::cerr << app.help();
  return exit_usage;
}

}  // namespace
}  // namespace podpool::cli

int main(int argc, char** argv) {
  using namespace podpool::cli;
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  try {
    return run_command_line(argc, argv);
  } catch (const std::exception& error) {
    return fail(exit_failed, std::string("internal error: ") + error.what());
  }
}
