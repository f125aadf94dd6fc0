#pragma once

#include "gateway/paths.hpp"
#include "gateway/schedulers.hpp"
#include "net/http_server.hpp"

namespace podpool::gateway {

/// Takes the gateway's HTTP requests, and gives each to the part that serves it.
class Front final : public net::RequestHandler {
 public:
  /// The arguments must outlive it.
  Front(const Settings& settings, DaemonCalls& daemon, Schedulers& schedulers, Meters& meters);

  std::optional<net::Response> screen(const net::Request& head) override;
  Async<net::Response> handle(net::Request request) override;
  net::Response refuse(int status, std::string_view detail) override;

 private:
  Async<Answer> serve(net::Request request, Path path);
  Async<Answer> serve_api(net::Request request, Path path);
  /// Null if none came in time.
  Async<std::shared_ptr<void>> place_for(std::string caller);

  const Settings& settings_;
  DaemonCalls& daemon_;
  Schedulers& schedulers_;
  Meters& meters_;
  Places calls_;
  Places waiting_calls_;
};

}  // namespace podpool::gateway
