#pragma once

#include "gateway/daemon_calls.hpp"
#include "gateway/meters.hpp"
#include "gateway/places.hpp"
#include "gateway/settings.hpp"
#include "net/tls_router.hpp"

namespace podpool::gateway {

/// The one source of the addresses that the gateway connects to. It asks the daemon for each
/// connection, since a remembered IP may have passed to another pod.
class Schedulers final : public net::TlsRouter {
 public:
  Schedulers(DaemonCalls& daemon, Meters& meters, const Settings& settings);

  void set_token(std::string token) { token_ = std::move(token); }
  [[nodiscard]] int open_connections() const { return connections_.taken(); }

  /// With a place for one connection.
  Async<Outcome<net::Destination>> find(std::string pool);

  [[nodiscard]] bool takes(std::string_view server_name) const override;
  Async<std::optional<net::Destination>> route(std::string server_name, std::string peer) override;
  void on_refused(std::string_view reason, const std::string& peer,
                  std::string_view detail) override {
    meters_.on_refused(reason, peer, detail);
  }
  void on_bytes(Direction direction, std::size_t count) override {
    meters_.on_bytes(direction, count);
  }

 private:
  DaemonCalls& daemon_;
  Meters& meters_;
  std::string token_;
  Places lookups_;
  Places connections_;
};

}  // namespace podpool::gateway
