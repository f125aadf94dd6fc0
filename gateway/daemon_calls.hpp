#pragma once

#include <memory>
#include <string>

#include "gateway/answers.hpp"
#include "net/http_client.hpp"

namespace podpool::gateway {

/// The gateway's side of the daemon's API.
class DaemonCalls {
 public:
  /// With `is_public`, it passes nothing on to a daemon that would take a call from anyone.
  DaemonCalls(std::shared_ptr<net::HttpClient> http, bool is_public)
      : http_(std::move(http)), is_public_(is_public) {}

  /// Sent once, with whatever the daemon answers.
  Async<Answer> send(net::Request request, std::string token);
  /// `path` follows `/v1`. It is repeated through a restart of the daemon.
  Async<Outcome<Json>> call(std::string method, std::string path, std::string token,
                            std::string body);
  /// Fails if the daemon would take a call from anyone. It too waits out a restart.
  Async<Outcome<void>> await_tokens_required();

 private:
  Async<Outcome<void>> require_tokens();

  std::shared_ptr<net::HttpClient> http_;
  bool is_public_;
  Instant takes_tokens_until_;
};

std::string pool_path(std::string_view pool);

}  // namespace podpool::gateway
