#include "net/dial.hpp"

#include <fmt/core.h>

#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>

#include "crypto/crypto.hpp"
#include "net/name_lookup.hpp"

namespace podpool::net {
namespace {

using asio::ip::tcp;

std::optional<asio::ip::address> as_ip(const std::string& host) {
  ErrorCode error;
  auto address = asio::ip::make_address(host, error);
  if (error) return std::nullopt;
  return address;
}

Async<Result<Addresses>> addresses_of(std::string host, Instant deadline) {
  if (const auto ip = as_ip(host)) co_return Addresses(1, *ip);
  co_return co_await look_up_name(std::move(host), deadline);
}

Async<Result<std::shared_ptr<Connection>>> connect(Url url, Instant deadline) {
  const Executor executor = co_await asio::this_coro::executor;
  const auto peers = co_await addresses_of(url.host, deadline);
  if (!peers) co_return peers.error();
  ErrorCode error = asio::error::host_not_found;
  auto left = static_cast<int>(peers->size());
  for (const asio::ip::address& address : *peers) {
    const tcp::endpoint peer(address, url.port);
    auto connection = std::make_shared<Connection>(Socket(executor));
    // One silent address must leave time for the others.
    connection->expire_at(real_now() + (deadline - real_now()) / left--);
    error = co_await connection->connect(peer);
    if (error) continue;
    keep_alive_and_prompt(connection->socket());
    connection->expire_at(deadline);
    co_return connection;
  }
  co_return Error{error.message()};
}

std::string proxy_authorization(const Url& proxy) {
  if (proxy.user_info.empty()) return "";
  return "Proxy-Authorization: Basic " + base64_encode(proxy.user_info) + "\r\n";
}

Async<Result<void>> ask_proxy_for_tunnel(Connection* connection, Url proxy, std::string authority) {
  const std::string request = fmt::format("CONNECT {0} HTTP/1.1\r\nHost: {0}\r\n{1}\r\n", authority,
                                          proxy_authorization(proxy));
  http::response_parser<http::empty_body> reply;
  reply.skip(true);
  ErrorCode error = co_await connection->write(request);
  while (!error && !reply.is_header_done()) error = co_await connection->parse_some<false>(&reply);
  if (error) co_return Error{error.message()};
  const auto status = static_cast<int>(reply.get().result_int());
  if (status != 200)
    co_return Error{fmt::format("it answered {} {}", status, status_phrase(status))};
  co_return Result<void>();
}

bool expect_name(SSL* ssl, const std::string& name) {
  if (as_ip(name)) return X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), name.c_str()) == 1;
  return SSL_set_tlsext_host_name(ssl, name.c_str()) == 1 && SSL_set1_host(ssl, name.c_str()) == 1;
}

Async<Result<void>> start_tls(Connection* connection, TlsContext context, Endpoint endpoint) {
  SSL* ssl = connection->enable_tls(std::move(context)).native_handle();
  const TlsClientOptions& options = endpoint.tls;
  const std::string name = options.server_name.empty() ? endpoint.url.host : options.server_name;
  if (!expect_name(ssl, name)) co_return Error{"'" + name + "' is not a valid server name"};

  const ErrorCode error = co_await connection->handshake(TlsStream::client);
  if (error) {
    const long verdict = SSL_get_verify_result(ssl);
    if (verdict == X509_V_OK) co_return Error{error.message()};
    co_return Error{fmt::format("its certificate is not trusted for {}: {}", name,
                                X509_verify_cert_error_string(verdict))};
  }
  if (!options.pinned_fingerprint.empty() &&
      fingerprint_of(SSL_get0_peer_certificate(ssl)) != options.pinned_fingerprint) {
    co_return Error{"its certificate is not the one that was announced"};
  }
  co_return Result<void>();
}

}  // namespace

Async<NetResult<std::shared_ptr<Connection>>> dial(Endpoint endpoint, TlsContext tls,
                                                   Instant deadline) {
  const std::string server = endpoint.url.authority();
  std::string step = "cannot connect to " + server;
  if (endpoint.proxy) step += " through the proxy " + endpoint.proxy->authority();

  const Url first_hop = endpoint.proxy.value_or(endpoint.url);
  const auto connection = co_await connect(first_hop, deadline);
  if (!connection) co_return NetError{connection.error().during(step).message};
  if (!tls) co_return *connection;

  if (endpoint.proxy) {
    const auto tunnel = co_await ask_proxy_for_tunnel(connection->get(), first_hop, server);
    if (!tunnel) co_return NetError{tunnel.error().during(step).message};
  }
  const auto secured = co_await start_tls(connection->get(), tls, endpoint);
  if (secured) co_return *connection;
  co_return NetError{.message = secured.error().during("TLS with " + server).message,
                     .in_tls = true};
}

std::string serialize(const Endpoint& endpoint, const Request& request) {
  const Url& url = endpoint.url;
  const bool via_proxy = endpoint.proxy && !url.tls;
  std::string bytes =
      fmt::format("{} {}{} HTTP/1.1\r\nHost: {}\r\n", request.method,
                  via_proxy ? url.text() : url.path_prefix, request.target, url.authority());
  if (via_proxy) bytes += proxy_authorization(*endpoint.proxy);
  request.headers.write_to(bytes);
  if (request.method != "GET" || !request.body.empty()) {
    bytes += fmt::format("Content-Length: {}\r\n", request.body.size());
  }
  return bytes.append("\r\n").append(request.body);
}

}  // namespace podpool::net
