#pragma once

// Internal to lib/net.

#include <list>

#include "net/client_hello.hpp"
#include "net/connection.hpp"
#include "net/http_server.hpp"

namespace podpool::net {

/// Looks at how each new connection begins, without taking a byte from it, and gives it either to
/// a tunnel or to the HTTP server.
class Sorter {
 public:
  /// `serve_http` is told whether the connection begins with TLS.
  Sorter(const Executor& executor, TlsRouter& router, const ServerLimits& limits,
         std::function<void(Socket, bool)> serve_http)
      : router_(router), limits_(limits), serve_http_(std::move(serve_http)), tasks_(executor) {}

  void take(Socket socket);
  [[nodiscard]] bool has_tunnels() const { return tunnel_token_.use_count() > 1; }

 private:
  Async<> sort(std::shared_ptr<Connection> client);
  static Async<Result<Greeting, ErrorCode>> await_greeting(Connection* client);
  Async<> pass_on(Connection* client, std::string server_name, std::string peer);

  TlsRouter& router_;
  ServerLimits limits_;
  std::function<void(Socket, bool)> serve_http_;
  std::list<std::shared_ptr<Connection>> ungreeted_;  // The oldest first.
  std::shared_ptr<void> tunnel_token_ = std::make_shared<char>();
  TaskGroup tasks_;
};

}  // namespace podpool::net
