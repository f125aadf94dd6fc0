#include "net/tunnel.hpp"

#include <sys/socket.h>

#include <array>

namespace podpool::net {
namespace {

constexpr std::size_t tunnel_chunk_bytes = 256U << 10U;
constexpr Duration half_open_time = 1min;
// Client, server, client, server. After that, a handshake that drags on is the server's to end.
constexpr int turns_in_handshake = 4;

/// It keeps no bytes. They are taken from one socket only as far as the other has accepted them, so
/// TCP itself holds a sender back, and an idle tunnel costs two sockets.
class Tunnel : public std::enable_shared_from_this<Tunnel> {
 public:
  using Direction = TlsRouter::Direction;

  Tunnel(Socket client, Socket server, TlsRouter& router, std::vector<std::shared_ptr<void>> places)
      : client_(std::move(client)),
        server_(std::move(server)),
        timer_(client_.get_executor()),
        router_(router),
        places_(std::move(places)) {}

  void start(Duration handshake_time) {
    close_after(handshake_time);
    for (const Direction way : {Direction::from_client, Direction::to_client}) {
      await(source(way), Socket::wait_read, way);
    }
  }

 private:
  Socket& source(Direction way) { return way == Direction::from_client ? client_ : server_; }
  Socket& sink(Direction way) { return way == Direction::from_client ? server_ : client_; }

  void await(Socket& socket, Socket::wait_type readiness, Direction way) {
    socket.async_wait(readiness, [self = shared_from_this(), way](const ErrorCode& error) {
      if (error) return self->close();
      self->move_chunk(way);
    });
  }

  /// One at a time, so that a fast connection takes turns with the others.
  void move_chunk(Direction way) {
    static std::array<char, tunnel_chunk_bytes> chunk;
    const int from = source(way).native_handle();
    const ssize_t seen = ::recv(from, chunk.data(), chunk.size(), MSG_PEEK | MSG_DONTWAIT);
    if (seen == 0) return end(way);
    if (seen < 0) return errno == EAGAIN ? await(source(way), Socket::wait_read, way) : close();

    const ssize_t sent = ::send(sink(way).native_handle(), chunk.data(),
                                static_cast<std::size_t>(seen), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent < 0 && errno != EAGAIN) return close();
    if (sent > 0) {
      const auto count = static_cast<std::size_t>(sent);
      // For TCP, this drops them without a second copy.
      if (::recv(from, chunk.data(), count, MSG_TRUNC | MSG_DONTWAIT) != sent) return close();
      router_.on_bytes(way, count);
      note_turn(way);
    }
    if (sent < seen) return await(sink(way), Socket::wait_write, way);
    await(source(way), Socket::wait_read, way);
  }

  void note_turn(Direction way) {
    const bool is_clients_turn = turns_ % 2 == 0;
    if (turns_ == turns_in_handshake || is_clients_turn != (way == Direction::from_client)) return;
    if (++turns_ == turns_in_handshake && open_ways_ == 2) timer_.cancel();
  }

  void end(Direction way) {
    ErrorCode ignored;
    static_cast<void>(sink(way).shutdown(Socket::shutdown_send, ignored));
    if (--open_ways_ == 0) return close();
    if (turns_ == turns_in_handshake) close_after(half_open_time);
  }

  void close_after(Duration time) {
    timer_.expires_after(time);
    timer_.async_wait([weak = weak_from_this()](const ErrorCode& cancelled) {
      const auto self = weak.lock();
      if (!self || cancelled) return;
      if (self->turns_ < turns_in_handshake) {
        self->router_.on_refused("slow_handshake", peer_of(self->client_),
                                 "the TLS handshake did not end in time");
      }
      self->close();
    });
  }

  void close() {
    ErrorCode ignored;
    static_cast<void>(client_.close(ignored));
    static_cast<void>(server_.close(ignored));
  }

  Socket client_;
  Socket server_;
  asio::steady_timer timer_;
  TlsRouter& router_;
  std::vector<std::shared_ptr<void>> places_;
  int turns_ = 0;
  int open_ways_ = 2;
};

}  // namespace

void open_tunnel(Socket client, Socket server, TlsRouter& router, Duration handshake_time,
                 std::vector<std::shared_ptr<void>> places) {
  std::make_shared<Tunnel>(std::move(client), std::move(server), router, std::move(places))
      ->start(handshake_time);
}

}  // namespace podpool::net
