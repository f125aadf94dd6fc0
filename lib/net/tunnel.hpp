#pragma once

// Internal to lib/net.

#include "net/connection.hpp"
#include "net/tls_router.hpp"

namespace podpool::net {

/// Passes a TLS connection on, both ways, until it ends. It holds `places` until then.
/// Unless the handshake has come to its end within `handshake_time`, it is closed.
void open_tunnel(Socket client, Socket server, TlsRouter& router, Duration handshake_time,
                 std::vector<std::shared_ptr<void>> places);

}  // namespace podpool::net
