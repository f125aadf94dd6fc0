#pragma once

#include "gateway/daemon_calls.hpp"
#include "gateway/paths.hpp"
#include "gateway/settings.hpp"

namespace podpool::gateway {

/// A call to either API, by a user who has shown a token.
struct Call {
  DaemonCalls* daemon = nullptr;
  const Settings* settings = nullptr;
  net::Request request;
  Path path;
  std::string token;
};

/// Adds the way through this gateway to a pool's credentials.
void add_gateway(Json& credentials, std::string_view pool, const Settings& settings);

/// Passes a call on to the daemon.
Async<Answer> serve_podpool_api(Call call);

}  // namespace podpool::gateway
