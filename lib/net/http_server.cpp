#include "net/http_server.hpp"

#include <fmt/core.h>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "base/log.hpp"
#include "net/connection.hpp"
#include "net/server_session.hpp"
#include "net/sorter.hpp"

namespace podpool::net {
namespace {

using asio::ip::tcp;

// Connections beyond the limit are accepted only to be told so.
constexpr std::size_t room_for_refusals = 64;

class Server final : public HttpServer {
 public:
  Server(tcp::acceptor acceptor, const ServerLimits& limits)
      : acceptor_(std::move(acceptor)), tasks_(acceptor_.get_executor()) {
    shared_->limits = limits;
  }

  [[nodiscard]] std::uint16_t port() const override { return acceptor_.local_endpoint().port(); }
  void use_tls(TlsContext context) override { tls_ = std::move(context); }

  void share_port_with(TlsRouter& router) override {
    sorter_.emplace(acceptor_.get_executor(), router, shared_->limits,
                    [this, &router](Socket socket, bool is_tls) {
                      if (is_tls == (tls_ != nullptr)) return admit(std::move(socket));
                      router.on_refused(
                          "wrong_protocol", peer_of(socket),
                          is_tls ? "its server name is no pool's, and there is no HTTPS here"
                                 : "there is only HTTPS here");
                    });
  }

  void serve(RequestHandler& handler) override {
    shared_->handler = &handler;
    tasks_.spawn(accept_forever());
  }

  Async<> drain(Instant deadline) override {
    acceptor_.close();
    shared_->draining = true;
    const auto answered = [this] {
      return shared_->waiting.size() >= shared_->open && !(sorter_ && sorter_->has_tunnels());
    };
    co_await poll_until(answered, deadline);
    while (!shared_->waiting.empty()) shared_->evict_longest_waiting();
  }

 private:
  Async<> accept_forever() {
    while (acceptor_.is_open()) {
      auto [error, socket] = co_await acceptor_.async_accept(asio::as_tuple(asio::use_awaitable));
      if (error == asio::error::operation_aborted) co_return;
      if (!error) {
        sorter_ ? sorter_->take(std::move(socket)) : admit(std::move(socket));
        continue;
      }
      log::warn("cannot accept a connection", {{"error", error.message()}});
      co_await sleep_for(100ms);  // Usually out of file descriptors, which spinning won't mend.
    }
  }

  void admit(Socket socket) {
    ServerState& state = *shared_;
    // Idle and slow clients make way, so that they cannot lock the others out.
    if (state.open >= state.limits.connections && !state.waiting.empty()) {
      state.evict_longest_waiting();
    }
    if (state.open >= state.limits.connections + room_for_refusals) return;
    ErrorCode ignored;
    static_cast<void>(socket.set_option(tcp::no_delay(true), ignored));
    auto connection = std::make_shared<Connection>(std::move(socket), state.limits.header_bytes);
    if (tls_) connection->enable_tls(tls_);
    tasks_.spawn(serve_connection(shared_, std::move(connection)));
  }

  tcp::acceptor acceptor_;
  TlsContext tls_;
  std::shared_ptr<ServerState> shared_ = std::make_shared<ServerState>();
  std::optional<Sorter> sorter_;
  TaskGroup tasks_;
};

}  // namespace

Result<std::unique_ptr<HttpServer>> HttpServer::listen(const Executor& executor,
                                                       const std::string& ip, std::uint16_t port,
                                                       const ServerLimits& limits) {
  try {
    tcp::acceptor acceptor(executor, tcp::endpoint(asio::ip::make_address(ip), port));
    return std::unique_ptr<HttpServer>(std::make_unique<Server>(std::move(acceptor), limits));
  } catch (const boost::system::system_error& error) {
    return Error{fmt::format("cannot listen on {} port {}: {}", ip, port, error.code().message())};
  }
}

}  // namespace podpool::net
