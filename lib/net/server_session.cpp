#include "net/server_session.hpp"

#include <fmt/core.h>

#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>

#include "base/log.hpp"
#include "base/text.hpp"
#include "net/relay.hpp"

namespace podpool::net {

using RequestParser = http::request_parser<http::string_body>;

// Taken whatever the others hold, so that a few stalled uploads cannot block every scale call.
constexpr std::size_t small_body_bytes = 32U << 10U;

class ServerSession {
 public:
  ServerSession(std::shared_ptr<ServerState> server, std::shared_ptr<Connection> connection)
      : server_(std::move(server)),
        connection_(std::move(connection)),
        over_limit_(++server_->open > server_->limits.connections) {
    set_waiting(true);
  }
  ServerSession(const ServerSession&) = delete;
  ServerSession& operator=(const ServerSession&) = delete;
  ~ServerSession() { close(); }

  static Async<> run(std::unique_ptr<ServerSession> self) {
    if (self->connection_->tls() != nullptr) {
      self->expire_after(self->server_->limits.header_time);
      const ErrorCode error = co_await self->connection_->handshake(TlsStream::server);
      if (error) co_return;
    }
    for (bool again = true; again;) again = co_await self->serve_request();
  }

  void close() {
    set_waiting(false);
    hold_body(0);
    hold_answer(0);
    if (!std::exchange(closed_, true)) --server_->open;
    connection_->close();
  }

 private:
  /// Whether the connection stays open.
  Async<bool> serve_request() {
    const ServerLimits& limits = server_->limits;
    RequestParser parser;
    parser.header_limit(limits.header_bytes);
    parser.body_limit(limits.body_bytes);

    ErrorCode error;
    expire_after(std::exchange(first_request_, false) ? limits.header_time : limits.idle_time);
    if (connection_->unread().size() == 0) error = co_await connection_->read();
    if (error) co_return false;
    error = co_await read_header(&parser);

    Request request;
    std::optional<Response> answer;
    if (!error) {
      request.method = parser.get().method_string();
      request.target = parser.get().target();
      request.headers = headers_of(parser.get());
      request.peer = peer_;
      if (over_limit_) answer = refusal_for(asio::error::no_descriptors);
      const bool body_is_here =
          !parser.chunked() && parser.content_length().value_or(0) <= connection_->unread().size();
      if (!answer && !body_is_here) answer = server_->handler->screen(request);
    }
    if (!error && !answer && !parser.is_done()) error = co_await read_body(&parser);
    if (error) answer = refusal_for(error);

    set_waiting(false);
    parser.get().clear();
    const bool head_only = request.method == "HEAD";
    if (!answer) {
      request.body = std::move(parser.get().body());
      request.given_up = [connection = connection_] { return connection->peer_gave_up(); };
      answer = co_await handle(std::move(request));
    }
    std::string().swap(parser.get().body());
    hold_body(0);
    if (answer->rest) {
      co_await send_relayed(connection_, std::move(*answer));
      co_return false;
    }
    const bool complete = !error && parser.is_done();
    const bool keep_alive =
        complete && parser.keep_alive() && answer->keep_alive && !over_limit_ && !server_->draining;
    std::string head = head_of(*answer, keep_alive);
    if (head_only) answer->body.clear();
    error = co_await write_answer(std::move(head), std::move(answer->body));
    if (!error && !complete) co_await discard_input();
    co_return keep_alive && !error;
  }

  Async<ErrorCode> read_header(RequestParser* parser) {
    expire_after(server_->limits.header_time);
    ErrorCode error;
    while (!error && !parser->is_header_done()) {
      error = co_await connection_->parse_some<true>(parser);
      const auto fields = std::distance(parser->get().begin(), parser->get().end());
      if (fields > server_->limits.header_fields || error == http::error::buffer_overflow) {
        error = http::error::header_limit;
      }
    }
    co_return error;
  }

  Async<ErrorCode> write_answer(std::string head, std::string body) {
    expire_after(server_->limits.body_time);
    const bool large = body.size() > small_body_bytes;
    if (large) {
      drop_slowest_readers();
      hold_answer(body.size());
    } else {
      head += body;
    }
    // A client that is slow to take a large answer is as free to be dropped as one slow to ask.
    set_waiting(!server_->draining);
    ErrorCode error = co_await connection_->write(head);
    if (large && !error) error = co_await connection_->write(body);
    hold_answer(0);
    co_return error;
  }

  void drop_slowest_readers() {
    auto next = server_->waiting.begin();
    while (server_->answer_bytes > server_->limits.all_answers_bytes &&
           next != server_->waiting.end()) {
      ServerSession* other = *next++;
      if (other->answer_bytes_ > 0) other->close();
    }
  }

  Async<ErrorCode> read_body(RequestParser* parser) {
    expire_after(server_->limits.body_time);
    ErrorCode error;
    if (to_lower(parser->get()[http::field::expect]) == "100-continue") {
      error = co_await connection_->write("HTTP/1.1 100 Continue\r\n\r\n");
    }
    parser->eager(true);
    while (!error && !parser->is_done()) {
      error = co_await connection_->parse_some<true>(parser);
      hold_body(parser->get().body().size());
      if (body_bytes_ > small_body_bytes &&
          server_->body_bytes > server_->limits.all_bodies_bytes) {
        error = asio::error::no_memory;
      }
    }
    co_return error;
  }

  /// A fault in one handler must not take the pools down.
  Async<Response> handle(Request request) {
    try {
      co_return co_await server_->handler->handle(std::move(request));
    } catch (const std::exception& error) {
      log::error("a request handler failed", {{"error", error.what()}});
    }
    co_return server_->handler->refuse(500, "internal error; the daemon's log has the cause");
  }

  /// Closing with unread input would reset the connection, and the answer could be lost.
  Async<> discard_input() {
    expire_after(2s);
    ErrorCode error;
    static_cast<void>(connection_->socket().shutdown(Socket::shutdown_send, error));
    while (!error) {
      connection_->unread().clear();
      error = co_await connection_->read();
    }
  }

  [[nodiscard]] Response refusal_for(const ErrorCode& error) const {
    const ServerLimits& limits = server_->limits;
    RequestHandler& handler = *server_->handler;
    if (error == asio::error::timed_out) {
      return handler.refuse(
          408, fmt::format("too slow: the header must arrive within {} and the "
                           "body within {}",
                           format_age(limits.header_time), format_age(limits.body_time)));
    }
    if (error == http::error::body_limit) {
      return handler.refuse(413, fmt::format("the body is over {} bytes", limits.body_bytes));
    }
    if (error == http::error::header_limit) {
      return handler.refuse(431, fmt::format("the header is over {} bytes or {} fields",
                                             limits.header_bytes, limits.header_fields));
    }
    if (error == asio::error::no_memory) {
      return handler.refuse(503, "too many large requests at once; try again");
    }
    if (error == asio::error::no_descriptors) {
      return handler.refuse(503, fmt::format("all {} connections are busy", limits.connections));
    }
    return handler.refuse(400, "not a valid HTTP request: " + error.message());
  }

  static std::string head_of(const Response& response, bool keep_alive) {
    std::string bytes = fmt::format("HTTP/1.1 {} {}\r\nContent-Length: {}\r\nConnection: {}\r\n",
                                    response.status, status_phrase(response.status),
                                    response.body.size(), keep_alive ? "keep-alive" : "close");
    response.headers.write_to(bytes);
    return bytes += "\r\n";
  }

  void expire_after(Duration time) { connection_->expire_at(real_now() + time); }

  void set_waiting(bool waiting) {
    if (place_) server_->waiting.erase(*place_);
    place_.reset();
    if (waiting && !closed_) place_ = server_->waiting.insert(server_->waiting.end(), this);
  }

  void hold_body(std::size_t bytes) {
    server_->body_bytes -= std::exchange(body_bytes_, bytes);
    server_->body_bytes += bytes;
  }

  void hold_answer(std::size_t bytes) {
    server_->answer_bytes -= std::exchange(answer_bytes_, bytes);
    server_->answer_bytes += bytes;
  }

  std::shared_ptr<ServerState> server_;
  std::shared_ptr<Connection> connection_;
  std::string peer_ = peer_of(connection_->socket());
  std::optional<std::list<ServerSession*>::iterator> place_;
  std::size_t body_bytes_ = 0;
  std::size_t answer_bytes_ = 0;
  bool over_limit_;
  bool first_request_ = true;
  bool closed_ = false;
};

void ServerState::evict_longest_waiting() { waiting.front()->close(); }

Async<> serve_connection(std::shared_ptr<ServerState> server,
                         std::shared_ptr<Connection> connection) {
  return ServerSession::run(
      std::make_unique<ServerSession>(std::move(server), std::move(connection)));
}

}  // namespace podpool::net
