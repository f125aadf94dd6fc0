#include "daemon.hpp"

#include <fmt/core.h>

#include "backend/kubernetes/ports.hpp"
#include "base/log.hpp"
#include "base/version.hpp"
#include "input/duration.hpp"
#include "net/own_address.hpp"

namespace podpool {
namespace {

constexpr Duration file_poll_interval = 500ms;
constexpr Duration reload_retry_interval = 2s;
constexpr Duration shutdown_step_limit = 3s;
constexpr Duration local_workers_limit = 10s;

/// Tests shorten the waits that would take most of their time.
std::chrono::seconds wait_from(std::string_view name, Duration usual) {
  const auto given = parse_duration(variable(process_environment(), name));
  return std::max(1s, std::chrono::ceil<std::chrono::seconds>(given ? *given : usual));
}

}  // namespace

Daemon::Daemon(EventLoop& loop, cli::ConfigSource source, Config config)
    : loop_(loop), source_(std::move(source)), config_(std::move(config)) {}

Result<void> Daemon::start(const Platform& platform) {
  auto server = net::HttpServer::listen(loop_.executor(), config_.listen.host, config_.listen.port,
                                        net::ServerLimits());
  if (!server) return server.error();
  server_ = std::move(*server);
  apply_credentials();
  config_files_.watch(config_.files);
  if (auto started = start_pools(platform); !started) return started;

  jobs_ = {{loop_.executor(), &loop_, platform.client}, config_.jobs};
  server_->serve(dispatcher_.emplace(
      loop_, api::Services{*instance_, metrics_, jobs_, reload_error_}, access_));
  const net::Url url{config_.tls.has_value(), config_.listen.host, server_->port()};
  log::info("listening",
            {{"url", url.text()}, {"version", version()}, {"pools", config_.pools.size()}});
  return {};
}

Result<void> Daemon::start_pools(const Platform& platform) {
  if (!platform.client) {
    auto backend = LocalBackend::create(loop_, platform.state_dir);
    if (!backend) return backend.error();
    local_backend_ = std::move(*backend);
    instance_.emplace(loop_, *local_backend_, metrics_, fleet_spec()).lead_alone();
    return {};
  }
  platform.client->observe([this](std::string_view verb, int code, Duration took) {
    metrics_.on_kube_request(verb, code, took);
    log::debug("kubernetes request", {{"verb", verb}, {"code", code}, {"ms", took / 1ms}});
  });
  kube::Cluster cluster{loop_.executor(), &loop_, platform.client};
  cluster.watch_time = wait_from("PODPOOL_TEST_WATCH", cluster.watch_time);
  cluster_backend_ = make_kubernetes_backend(cluster);
  Instance& instance = instance_.emplace(loop_, *cluster_backend_, metrics_, fleet_spec());
  if (!config_.leader_election) {
    instance.lead_alone();
    return {};
  }
  lease_store_ = make_lease_store(cluster, config_.namespace_name, config_.lease_name);
  instance.compete(*lease_store_, fmt::format("{}_{:016x}", host_name(), loop_.random()), address(),
                   wait_from("PODPOOL_TEST_LEASE", Elector::default_lease));
  return {};
}

LeaderAddress Daemon::address() const {
  std::string host = config_.advertise_host;
  if (host.empty() && !config_.listen.is_wildcard()) host = config_.listen.host;
  if (host.empty()) host = variable(process_environment(), "POD_IP");
  if (host.empty()) host = net::own_address(config_.listen.host == "::");
  return {net::Url{config_.tls.has_value(), host, server_->port()}.text(), fingerprint_};
}

FleetSpec Daemon::fleet_spec() const {
  FleetSpec spec = config_;
  if (spec.daemon_access.url.empty()) spec.daemon_access.url = address().url;
  return spec;
}

void Daemon::apply_credentials() {
  std::vector<std::filesystem::path> files;
  files.reserve(config_.auth.tokens.size() + 2);
  for (const TokenSpec& token : config_.auth.tokens) files.push_back(token.file);
  if (config_.tls) files.insert(files.end(), {config_.tls->cert_file, config_.tls->key_file});
  credential_files_.watch(std::move(files));

  access_.configure(config_);
  const auto identity = cli::read_tls_identity(config_);
  if (!identity)
    return log::error("keeping the old certificate", {{"error", identity.error().message}});
  server_->use_tls(identity->context);
  fingerprint_ = identity->fingerprint;
  if (instance_) instance_->set_address(address());
}

Result<Config> Daemon::read_fresh_config() const {
  auto fresh = source_.load();
  if (!fresh) return fresh;
  if (const auto key = key_that_needs_restart(config_, *fresh)) {
    return Error{fmt::format("{}: a change of this takes a restart", *key)};
  }
  if (const auto identity = cli::read_tls_identity(*fresh); !identity) return identity.error();
  return fresh;
}

/// What is wrong may be a file that only the rejected configuration names, which is not watched.
void Daemon::retry_rejected_reload() {
  if (real_now() < retry_reload_at_ || !config_files_.settled()) return;
  retry_reload_at_ = real_now() + reload_retry_interval;
  if (read_fresh_config()) reload();
}

void Daemon::reload() {
  if (stopping_ || !instance_) return;
  auto fresh = read_fresh_config();
  metrics_.on_reload(fresh.has_value());
  reload_error_ = fresh ? "" : fresh.error().message;
  retry_reload_at_ = fresh ? never : real_now() + reload_retry_interval;
  if (fresh) {
    config_ = std::move(*fresh);
    config_files_.watch(config_.files);
    instance_->configure(fleet_spec());
    jobs_.templates = config_.jobs;
    log::info("configuration reloaded", {{"pools", config_.pools.size()}});
  } else {
    log::error("reload rejected; the old configuration stays", {{"error", fresh.error().message}});
  }
  apply_credentials();
}

void Daemon::stop() {
  stopping_ = true;
  stop_requested_.notify_all();
}

Async<int> Daemon::run() {
  while (!stopping_) {
    const bool config_changed = config_files_.poll();
    if (credential_files_.poll() || config_changed) reload();
    retry_rejected_reload();
    co_await stop_requested_.wait_until(real_now() + file_poll_interval);
  }
  log::info("stopping");
  co_await shut_down();
  log::info("stopped");
  co_return cli::exit_done;
}

Async<> Daemon::shut_down() {
  if (!instance_) co_return;
  Instance& instance = *instance_;
  co_await server_->drain(real_now() + shutdown_step_limit);

  instance.stop_writing();
  const auto written = [&instance] { return !instance.writing(); };
  co_await poll_until(written, real_now() + shutdown_step_limit);

  instance.resign();
  const auto resigned = [&instance] { return instance.resigned(); };
  co_await poll_until(resigned, real_now() + shutdown_step_limit);

  if (local_backend_) co_await local_backend_->stop_workers(real_now() + local_workers_limit);
}

}  // namespace podpool
