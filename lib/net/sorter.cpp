#include "net/sorter.hpp"

#include <sys/socket.h>

#include <array>

#include "net/dial.hpp"
#include "net/tunnel.hpp"

namespace podpool::net {
namespace {

constexpr std::size_t max_greeting_bytes = 16U << 10U;
// Each is read anew from its start, so one that comes byte by byte must not be followed far.
constexpr int max_greeting_pieces = 32;

/// The socket counts as readable only with this many bytes, or at its end.
void require_bytes(Socket& socket, std::size_t count) {
  ErrorCode ignored;
  static_cast<void>(
      socket.set_option(Socket::receive_low_watermark(static_cast<int>(count)), ignored));
}

}  // namespace

void Sorter::take(Socket socket) {
  // Those that say nothing make way, so that they cannot lock the others out.
  if (ungreeted_.size() >= limits_.ungreeted) {
    router_.on_refused("silent", peer_of(ungreeted_.front()->socket()),
                       "it made way for a newer connection");
    ungreeted_.front()->close();
    ungreeted_.pop_front();
  }
  ungreeted_.push_back(std::make_shared<Connection>(std::move(socket)));
  tasks_.spawn(sort(ungreeted_.back()));
}

Async<> Sorter::sort(std::shared_ptr<Connection> client) {
  const std::string peer = peer_of(client->socket());
  client->expire_at(real_now() + limits_.header_time);
  const auto greeting = co_await await_greeting(client.get());
  ungreeted_.remove(client);
  if (!greeting) {
    // One that just hangs up is a load balancer's probe.
    if (greeting.error() == asio::error::timed_out)
      router_.on_refused("silent", peer, "it did not begin in time");
    co_return;
  }
  if (greeting->kind == Greeting::Kind::invalid) {
    router_.on_refused("bad_handshake", peer, "it is no ClientHello");
  } else if (router_.takes(greeting->server_name)) {
    co_await pass_on(client.get(), greeting->server_name, peer);
  } else {
    serve_http_(std::move(client->socket()), greeting->kind == Greeting::Kind::tls);
  }
}

Async<Result<Greeting, ErrorCode>> Sorter::await_greeting(Connection* client) {
  static std::array<char, max_greeting_bytes> bytes;
  std::size_t known = 0;
  for (int piece = 0; piece < max_greeting_pieces && known < bytes.size(); ++piece) {
    const ErrorCode error = co_await client->wait_readable();
    if (error) co_return error;
    const ssize_t seen = ::recv(client->socket().native_handle(), bytes.data(), bytes.size(),
                                MSG_PEEK | MSG_DONTWAIT);
    if (seen < 0 && errno == EAGAIN) continue;
    if (seen <= 0) co_return ErrorCode(asio::error::eof);
    known = static_cast<std::size_t>(seen);
    Greeting greeting = read_greeting(std::string_view(bytes.data(), known));
    const bool is_whole = greeting.kind != Greeting::Kind::incomplete;
    if (piece > 0 || !is_whole) require_bytes(client->socket(), is_whole ? 1 : known + 1);
    if (is_whole) co_return greeting;
  }
  co_return Greeting{Greeting::Kind::invalid};
}

Async<> Sorter::pass_on(Connection* client, std::string server_name, std::string peer) {
  client->expire_at(never);
  auto destination = co_await router_.route(std::move(server_name), peer);
  if (!destination) co_return;
  const Endpoint endpoint{.url = {.host = destination->ip, .port = destination->port}};
  const auto server = co_await dial(endpoint, nullptr, real_now() + limits_.header_time);
  if (!server) {
    router_.on_refused("unreachable", peer, server.error().message);
    co_return;
  }
  keep_alive_and_prompt(client->socket());
  open_tunnel(std::move(client->socket()), std::move((*server)->socket()), router_,
              limits_.header_time, {tunnel_token_, std::move(destination->place)});
}

}  // namespace podpool::net
