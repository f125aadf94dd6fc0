#pragma once

// Internal to lib/net.

#include "io/async.hpp"
//
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl/error.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/basic_parser.hpp>
#include <optional>

#include "net/message.hpp"
#include "net/tls.hpp"

namespace podpool::net {

namespace http = boost::beast::http;
using ErrorCode = boost::system::error_code;
using Socket = asio::ip::tcp::socket;
using TlsStream = asio::ssl::stream<Socket&>;

std::string fingerprint_of(const X509* certificate);

std::string peer_of(const Socket& socket);
/// HTTP/1.1 has no ping, so the kernel's probes are what notices a peer that vanished.
void keep_alive_and_prompt(Socket& socket);

/// A TCP connection, with or without TLS, under a deadline. Feeding Beast's parsers from these few
/// coroutines compiles in a fraction of the time that its composed operations take.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  /// No line of a message may be longer than `max_unparsed_bytes`. That bounds a chunk's size
  /// line too, which is not under the parser's own limits.
  explicit Connection(Socket socket, std::size_t max_unparsed_bytes = 2U << 20U);

  /// Past this moment every operation fails with `timed_out`.
  void expire_at(Instant deadline);

  Async<ErrorCode> connect(asio::ip::tcp::endpoint peer);
  TlsStream& enable_tls(TlsContext context);
  Async<ErrorCode> handshake(TlsStream::handshake_type side);

  /// `data` must stay valid until this returns.
  Async<ErrorCode> write(std::string_view data);
  Async<ErrorCode> wait_readable();
  /// Adds to the unread bytes.
  Async<ErrorCode> read();
  /// Reads until the parser has made some progress. `parser` must stay valid until this returns.
  template <bool IsRequest>
  Async<ErrorCode> parse_some(http::basic_parser<IsRequest>* parser);

  /// Whether an idle connection is still open, with nothing unread.
  bool is_reusable();
  /// Whether the peer closed its side a while after its last data. One that does so at once may
  /// only be saying that it has no more to send, as `nc` does.
  bool peer_gave_up();
  void close();

  Socket& socket() { return socket_; }
  TlsStream* tls() { return tls_ ? &*tls_ : nullptr; }
  boost::beast::flat_buffer& unread() { return unread_; }

 private:
  void arm(Instant when);
  void on_timer();
  [[nodiscard]] ErrorCode explain(ErrorCode error) const;

  Socket socket_;
  TlsContext context_;
  std::optional<TlsStream> tls_;
  boost::beast::flat_buffer unread_;
  std::size_t max_unparsed_bytes_;
  asio::steady_timer timer_;
  Instant deadline_ = never;
  Instant armed_for_ = never;
  bool expired_ = false;
};

template <class BeastMessage>
Headers headers_of(const BeastMessage& message) {
  Headers headers;
  for (const auto& field : message) headers.add(field.name_string(), field.value());
  return headers;
}

}  // namespace podpool::net
