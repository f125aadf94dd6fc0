#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "base/result.hpp"
#include "io/async.hpp"
#include "net/message.hpp"
#include "net/tls.hpp"
#include "net/tls_router.hpp"

namespace podpool::net {

struct ServerLimits {
  std::size_t body_bytes = 32U << 20U;         // 100,000 of the longest pod names fit.
  std::size_t all_bodies_bytes = 40U << 20U;   // Being received or handled at one time.
  std::size_t all_answers_bytes = 32U << 20U;  // Beyond it, a new answer displaces the slowest.
  std::uint32_t header_bytes = 32U << 10U;
  std::ptrdiff_t header_fields = 100;
  std::size_t connections = 1024;
  std::size_t ungreeted = 512;  // With a TlsRouter: connections that have yet to say what they are.
  Duration header_time = 10s;   // From the first byte; also for the TLS handshake.
  Duration body_time = 30s;     // To send a body, or to take an answer.
  Duration idle_time = 120s;
};

class RequestHandler {
 public:
  virtual ~RequestHandler() = default;

  /// Sees a request whose body has yet to arrive, and may answer at once.
  virtual std::optional<Response> screen(const Request& head) = 0;
  virtual Async<Response> handle(Request request) = 0;
  /// The answer to a request that is malformed or over a limit.
  virtual Response refuse(int status, std::string_view detail) = 0;
};

class HttpServer {
 public:
  /// Binds at once, so that a taken port is an early error. Port 0 picks a free one.
  static Result<std::unique_ptr<HttpServer>> listen(const Executor& executor, const std::string& ip,
                                                    std::uint16_t port, const ServerLimits& limits);
  virtual ~HttpServer() = default;

  [[nodiscard]] virtual std::uint16_t port() const = 0;

  /// Applies to connections accepted from now on.
  virtual void use_tls(TlsContext context) = 0;

  /// Before `serve`. `router` must outlive the event loop's run.
  virtual void share_port_with(TlsRouter& router) = 0;

  /// `handler` must outlive the event loop's run.
  virtual void serve(RequestHandler& handler) = 0;

  /// Stops accepting, and waits until the requests in hand are answered and tunnels have ended.
  virtual Async<> drain(Instant deadline) = 0;
};

}  // namespace podpool::net
