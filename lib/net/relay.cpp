#include "net/relay.hpp"

#include <fmt/core.h>

#include <boost/beast/core/buffers_to_string.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>

#include "net/dial.hpp"

namespace podpool::net {

struct RestOfAnswer {
  std::shared_ptr<Connection> source;
  std::shared_ptr<void> place;
};

namespace {

constexpr std::uint32_t max_relayed_header_bytes = 32U << 10U;
constexpr Duration longest_pause_in_body = 1min;
constexpr Duration longest_pause_in_stream = 1h;

/// Until either ends or stalls. The next read waits for the last write, which holds a sender back.
Async<> copy_bytes(std::shared_ptr<Connection> from, std::shared_ptr<Connection> to,
                   Duration patience) {
  for (ErrorCode error; !error;) {
    from->expire_at(real_now() + patience);
    to->expire_at(real_now() + patience);
    if (from->unread().size() == 0) {
      error = co_await from->read();
      continue;
    }
    const std::string chunk = boost::beast::buffers_to_string(from->unread().data());
    from->unread().clear();
    error = co_await to->write(chunk);
  }
  from->close();
  to->close();
}

}  // namespace

Async<NetResult<Response>> relay(Destination destination, Request request, Duration timeout) {
  const Endpoint endpoint{.url = {.host = destination.ip, .port = destination.port}};
  const auto server = co_await dial(endpoint, nullptr, real_now() + timeout);
  if (!server) co_return server.error();
  http::response_parser<http::empty_body> parser;
  parser.header_limit(max_relayed_header_bytes);
  parser.body_limit(boost::none);
  parser.skip(true);
  const std::string bytes = serialize(endpoint, request);
  ErrorCode error = co_await (*server)->write(bytes);
  while (!error && !parser.is_header_done()) error = co_await (*server)->parse_some<false>(&parser);
  if (error) co_return NetError{.message = "no answer came: " + error.message(), .sent = true};
  Response answer{.status = static_cast<int>(parser.get().result_int()),
                  .headers = headers_of(parser.get())};
  answer.rest = std::make_shared<RestOfAnswer>(RestOfAnswer{*server, std::move(destination.place)});
  co_return answer;
}

Async<> send_relayed(std::shared_ptr<Connection> client, Response answer) {
  const bool is_upgrade = answer.status == 101;
  std::string head = fmt::format("HTTP/1.1 {} {}\r\nConnection: {}\r\n", answer.status,
                                 status_phrase(answer.status), is_upgrade ? "Upgrade" : "close");
  answer.headers.write_to(head);
  head += "\r\n";
  client->expire_at(real_now() + longest_pause_in_body);
  const ErrorCode error = co_await client->write(head);
  if (error) co_return;
  const Duration patience = is_upgrade ? longest_pause_in_stream : longest_pause_in_body;
  keep_alive_and_prompt(client->socket());
  TaskGroup other_way(client->socket().get_executor());
  if (is_upgrade) other_way.spawn(copy_bytes(client, answer.rest->source, patience));
  co_await copy_bytes(answer.rest->source, client, patience);
}

}  // namespace podpool::net
