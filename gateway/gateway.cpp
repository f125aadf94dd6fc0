#include "gateway/gateway.hpp"

#include "base/address.hpp"
#include "base/log.hpp"
#include "base/system.hpp"
#include "base/version.hpp"

namespace podpool::gateway {
namespace {

constexpr Duration file_poll_interval = 500ms;

net::ServerLimits limits_for(const Settings& settings) {
  // Beside those that dashboards hold, which have a limit of their own.
  constexpr std::size_t other_connections = 1024;
  return {.body_bytes = 2U << 20U,
          .all_bodies_bytes = 16U << 20U,
          .all_answers_bytes = 16U << 20U,
          .connections = static_cast<std::size_t>(settings.max_connections) + other_connections};
}

}  // namespace

Gateway::Gateway(EventLoop& loop, Settings settings, std::shared_ptr<net::HttpClient> daemon)
    : loop_(loop),
      settings_(std::move(settings)),
      daemon_(std::move(daemon), !is_loopback_ip(settings_.ip)) {
  files_.watch({settings_.token_file, settings_.cert_file, settings_.key_file});
}

Result<void> Gateway::load_credentials() {
  if (!settings_.token_file.empty()) {
    auto token = read_token_file(settings_.token_file);
    if (!token) return token.error();
    schedulers_.set_token(std::move(*token));
  }
  if (settings_.cert_file.empty()) return {};
  const auto identity = net::TlsIdentity::from_files(settings_.cert_file, settings_.key_file);
  if (!identity) return identity.error();
  tls_ = identity->context;
  if (server_) server_->use_tls(tls_);
  return {};
}

Result<void> Gateway::listen() {
  auto server = net::HttpServer::listen(loop_.executor(), settings_.ip, settings_.port,
                                        limits_for(settings_));
  if (!server) return server.error();
  server_ = std::move(*server);
  server_->use_tls(tls_);
  server_->share_port_with(schedulers_);
  server_->serve(front_);
  const net::Url url{tls_ != nullptr, settings_.ip, server_->port()};
  log::info("listening",
            {{"url", url.text()}, {"version", version()}, {"profile", settings_.profile}});
  return {};
}

void Gateway::stop() {
  stage_ = stage_ == Stage::serving ? Stage::draining : Stage::done;
  stage_changed_.notify_all();
}

Async<> Gateway::drain() {
  co_await server_->drain(real_now() + settings_.drain_timeout);
  stop();
}

Async<int> Gateway::run() {
  while (stage_ == Stage::serving) {
    if (const auto loaded = files_.poll() ? load_credentials() : Result<void>(); !loaded) {
      log::error("keeping the old credentials", {{"error", loaded.error().message}});
    }
    co_await stage_changed_.wait_until(real_now() + file_poll_interval);
  }
  log::info("stopping", {{"connections", schedulers_.open_connections()},
                         {"within", format_age(settings_.drain_timeout)}});
  TaskGroup draining(loop_.executor());
  draining.spawn(drain());
  while (stage_ != Stage::done) co_await stage_changed_.wait_until(never);
  log::info("stopped", {{"cut", schedulers_.open_connections()}});
  co_return 0;
}

}  // namespace podpool::gateway
