#pragma once

// Internal to lib/net.

#include "net/connection.hpp"
#include "net/endpoint.hpp"

namespace podpool::net {

/// Resolves, connects, passes the proxy and shakes hands. `tls` is null for plain HTTP.
Async<NetResult<std::shared_ptr<Connection>>> dial(Endpoint endpoint, TlsContext tls,
                                                   Instant deadline);

/// The request's bytes, with the endpoint's host and path prefix.
std::string serialize(const Endpoint& endpoint, const Request& request);

}  // namespace podpool::net
