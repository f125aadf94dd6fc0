#pragma once

#include <memory>

#include "net/http_client.hpp"
#include "ports/lease_store.hpp"

namespace podpool::api {

/// Marks a request that a standby passed on, so that it is never passed on twice.
inline constexpr std::string_view forwarded_header = "Podpool-Forwarded";

/// Marks a request that only looks on, and so keeps no pool alive.
inline constexpr std::string_view passive_header = "Podpool-Passive";

/// Passes a standby's requests on to the leader.
class Forwarder {
 public:
  /// `permit` is asked at the last moment before the request is sent.
  Async<net::NetResult<net::Response>> forward(LeaderAddress leader, net::Request request,
                                               Permit permit);

 private:
  Result<std::shared_ptr<net::HttpClient>> client_for(const LeaderAddress& leader);

  LeaderAddress leader_;
  std::shared_ptr<net::HttpClient> client_;
};

}  // namespace podpool::api
