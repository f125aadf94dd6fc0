#include "gateway/gateway.hpp"

#include <csignal>

#include "base/system.hpp"
#include "cli/daemon_client.hpp"
#include "cli/setup.hpp"
#include "input/duration.hpp"
#include "input/names.hpp"

namespace podpool::cli {
namespace {

Result<gateway::Settings> gateway_settings(const GatewayOptions& options) {
  const auto listen = ListenAddress::parse(options.listen);
  if (!listen) return listen.error().during("--listen");
  const auto daemon = find_daemon(options.daemon);
  if (!daemon) return daemon.error();
  const auto start_timeout = parse_duration(options.start_timeout);
  if (!start_timeout) return start_timeout.error().during("--start-timeout");
  const auto drain_timeout = parse_duration(options.drain_timeout);
  if (!drain_timeout) return drain_timeout.error().during("--drain-timeout");
  if (!is_dns_label(options.profile)) return Error{"--profile: no profile can have this name"};
  const auto proxy = net::Url::parse(options.proxy_address, "https");
  if (!options.proxy_address.empty() && (!proxy || !proxy->path_prefix.empty()))
    return Error{"--proxy-address: must be HOST:PORT"};
  std::string token_file = options.daemon.token_file;
  if (token_file.empty()) token_file = variable(process_environment(), "PODPOOL_TOKEN_FILE");
  if (token_file.empty() && !listen->is_loopback())
    return Error{"--token-file: a read-only token of the daemon's is needed"};
  return gateway::Settings{listen->host,
                           listen->port,
                           *daemon,
                           token_file,
                           options.cert_file,
                           options.key_file,
                           options.profile,
                           proxy ? proxy->authority() : "",
                           *start_timeout,
                           *drain_timeout,
                           options.max_connections,
                           options.max_owner_connections};
}

}  // namespace

int run_gateway(const GatewayOptions& options) {
  configure_log(options.log);
  raise_open_file_limit();
  EventLoop loop;
  const auto settings = gateway_settings(options);
  const auto daemon = settings ? net::HttpClient::create(settings->daemon) : settings.error();
  if (!daemon) return fail(exit_usage, daemon.error().message);
  gateway::Gateway gateway(loop, *settings, *daemon);
  if (const auto loaded = gateway.load_credentials(); !loaded)
    return fail(exit_usage, loaded.error().message);
  loop.on_signals({SIGTERM, SIGINT}, [&](int /*signal*/) { gateway.stop(); });
  if (const auto listening = gateway.listen(); !listening)
    return fail(exit_failed, listening.error().message);
  return loop.run(gateway.run());
}

}  // namespace podpool::cli
