#include "serve.hpp"

#include <fmt/core.h>

#include <csignal>

#include "base/text.hpp"
#include "cli/console.hpp"
#include "daemon.hpp"

namespace podpool {
namespace {

/// One folder for each configuration file, whose own folder may be read-only.
std::filesystem::path default_state_dir(const std::filesystem::path& config) {
  const Environment environment = process_environment();
  const std::filesystem::path base =
      variable(environment, "XDG_STATE_HOME", variable(environment, "HOME", ".") + "/.local/state");
  const auto id = stable_hash(std::filesystem::absolute(config).lexically_normal().string());
  return base / "podpool" / fmt::format("{}-{:016x}", config.stem().string(), id);
}

}  // namespace

int serve(const cli::ServeOptions& options) {
  cli::configure_log(options.log);
  cli::raise_open_file_limit();
  EventLoop loop;

  const auto client = cli::connect_cluster(loop, options.cluster);
  const auto source = cli::config_source(options.config, options.listen, options.cluster,
                                         client ? client->get() : nullptr);
  auto config = source ? source->load() : source.error();
  if (!config) return cli::fail(cli::exit_usage, config.error().message);

  Platform platform;
  if (config->backend == BackendKind::local) {
    platform.state_dir = options.state_dir.empty() ? config->state_dir.string() : options.state_dir;
    if (platform.state_dir.empty()) platform.state_dir = default_state_dir(options.config);
  } else if (client) {
    platform.client = *client;
  } else {
    return cli::fail(cli::exit_usage, client.error().message);
  }
  if (const auto identity = cli::read_tls_identity(*config); !identity) {
    return cli::fail(cli::exit_usage, identity.error().message);
  }

  Daemon daemon(loop, *source, std::move(*config));
  loop.on_signals({SIGTERM, SIGINT, SIGHUP}, [&](int signal) {
    if (signal == SIGHUP) return daemon.reload();
    daemon.stop();
  });
  if (const auto started = daemon.start(platform); !started) {
    return cli::fail(cli::exit_failed, started.error().message);
  }
  return loop.run(daemon.run());
}

}  // namespace podpool
