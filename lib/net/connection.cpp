#include "net/connection.hpp"

#include <netinet/tcp.h>
#include <poll.h>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>

#include "crypto/crypto.hpp"

namespace podpool::net {
namespace {

constexpr auto as_result = asio::as_tuple(asio::use_awaitable);
constexpr std::size_t read_size = 16384;
constexpr Duration half_close_time = 100ms;

}  // namespace

std::string fingerprint_of(const X509* certificate) {
  Digest digest{};
  if (certificate == nullptr ||
      X509_digest(certificate, EVP_sha256(), digest.data(), nullptr) != 1) {
    return "";
  }
  return to_hex(digest);
}

std::string peer_of(const Socket& socket) {
  ErrorCode ignored;  // It has gone already.
  return socket.remote_endpoint(ignored).address().to_string();
}

void keep_alive_and_prompt(Socket& socket) {
  const auto set = [&](int level, int option, int value) {
    ::setsockopt(socket.native_handle(), level, option, &value, sizeof value);
  };
  set(IPPROTO_TCP, TCP_NODELAY, 1);
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, 20);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 5);
  set(IPPROTO_TCP, TCP_KEEPCNT, 3);
}

Connection::Connection(Socket socket, std::size_t max_unparsed_bytes)
    : socket_(std::move(socket)),
      max_unparsed_bytes_(max_unparsed_bytes),
      timer_(socket_.get_executor()) {}

void Connection::expire_at(Instant deadline) {
  deadline_ = deadline;
  expired_ = false;
  // A timer that is set too early finds the new deadline when it fires. That saves a system call.
  if (deadline < armed_for_) arm(deadline);
}

void Connection::arm(Instant when) {
  armed_for_ = when;
  timer_.expires_at(when);
  timer_.async_wait([weak = weak_from_this()](const ErrorCode& cancelled) {
    if (const auto self = weak.lock(); self && !cancelled) self->on_timer();
  });
}

void Connection::on_timer() {
  if (real_now() < deadline_) {
    arm(deadline_);
  } else if (std::exchange(expired_, true)) {
    close();
  } else {
    // Cancelling leaves room to answer 408. It can miss a TLS operation that is between two of
    // its steps, so closing follows.
    ErrorCode ignored;
    static_cast<void>(socket_.cancel(ignored));
    arm(real_now() + 1s);
  }
}

ErrorCode Connection::explain(ErrorCode error) const {
  if (error && expired_) return asio::error::timed_out;
  if (error == asio::ssl::error::stream_truncated) return asio::error::eof;
  return error;
}

Async<ErrorCode> Connection::connect(asio::ip::tcp::endpoint peer) {
  const auto [error] = co_await socket_.async_connect(peer, as_result);
  co_return explain(error);
}

TlsStream& Connection::enable_tls(TlsContext context) {
  context_ = std::move(context);
  return tls_.emplace(socket_, *context_);
}

Async<ErrorCode> Connection::handshake(TlsStream::handshake_type side) {
  const auto [error] = co_await tls()->async_handshake(side, as_result);
  co_return explain(error);
}

Async<ErrorCode> Connection::write(std::string_view data) {
  if (expired_) co_return asio::error::timed_out;
  std::tuple<ErrorCode, std::size_t> result;
  if (tls_) {
    result = co_await asio::async_write(*tls_, asio::buffer(data), as_result);
  } else {
    result = co_await asio::async_write(socket_, asio::buffer(data), as_result);
  }
  co_return explain(std::get<ErrorCode>(result));
}

Async<ErrorCode> Connection::wait_readable() {
  const auto [error] = co_await socket_.async_wait(Socket::wait_read, as_result);
  co_return explain(error);
}

Async<ErrorCode> Connection::read() {
  if (expired_) co_return asio::error::timed_out;
  const auto space = unread_.prepare(read_size);
  std::tuple<ErrorCode, std::size_t> result;
  if (tls_) {
    result = co_await tls_->async_read_some(space, as_result);
  } else {
    result = co_await socket_.async_read_some(space, as_result);
  }
  unread_.commit(std::get<std::size_t>(result));
  co_return explain(std::get<ErrorCode>(result));
}

template <bool IsRequest>
Async<ErrorCode> Connection::parse_some(http::basic_parser<IsRequest>* parser) {
  while (true) {
    ErrorCode error;
    if (unread_.size() > 0) {
      const std::size_t used = parser->put(unread_.data(), error);
      unread_.consume(used);
      if (error != http::error::need_more) co_return error;
      if (used > 0) co_return ErrorCode();
      if (unread_.size() > max_unparsed_bytes_) co_return http::error::buffer_overflow;
    }
    error = co_await read();
    if (error == asio::error::eof && parser->got_some()) {
      error.clear();
      parser->put_eof(error);
      co_return error;
    }
    if (error) co_return error;
  }
}

template Async<ErrorCode> Connection::parse_some(http::basic_parser<true>*);
template Async<ErrorCode> Connection::parse_some(http::basic_parser<false>*);

bool Connection::is_reusable() {
  char byte = 0;
  return socket_.is_open() && unread_.size() == 0 &&
         ::recv(socket_.native_handle(), &byte, 1, MSG_PEEK | MSG_DONTWAIT) < 0 && errno == EAGAIN;
}

bool Connection::peer_gave_up() {
  if (!socket_.is_open()) return true;
  pollfd state{.fd = socket_.native_handle(), .events = POLLRDHUP};
  if (::poll(&state, 1, 0) <= 0) return false;
  if (tls_) return true;  // Its farewell counts as data, and its clients do not half-close.
  tcp_info info{};
  socklen_t size = sizeof info;
  return ::getsockopt(state.fd, IPPROTO_TCP, TCP_INFO, &info, &size) != 0 ||
         1ms * info.tcpi_last_data_recv >= half_close_time;
}

void Connection::close() {
  ErrorCode ignored;
  static_cast<void>(socket_.close(ignored));
}

}  // namespace podpool::net
