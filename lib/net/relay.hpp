#pragma once

#include "net/endpoint.hpp"
#include "net/message.hpp"
#include "net/tls_router.hpp"

namespace podpool::net {

class Connection;

/// Sends the request on a connection of its own, and returns the head of the answer. Its body is
/// never held whole. After a 101 the connection runs both ways.
Async<NetResult<Response>> relay(Destination destination, Request request, Duration timeout);

/// For a server: sends such an answer, and closes the connection.
Async<> send_relayed(std::shared_ptr<Connection> client, Response answer);

}  // namespace podpool::net
