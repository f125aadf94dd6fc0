#include "cli/daemon_client.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/system.hpp"
#include "base/text.hpp"
#include "cli/console.hpp"

namespace podpool::cli {
namespace {

constexpr int max_attempts = 3;

Result<std::string> find_token(const DaemonOptions& options, const Environment& environment) {
  if (!options.token_file.empty()) return read_token_file(options.token_file);
  std::string token(trim(variable(environment, "PODPOOL_TOKEN")));
  const std::string file = variable(environment, "PODPOOL_TOKEN_FILE");
  if (token.empty() && !file.empty()) return read_token_file(file);
  // Anyone could be listening at the default address.
  const bool is_named = !options.server.empty() || !variable(environment, "PODPOOL_URL").empty();
  return token.empty() && is_named ? variable(environment, "JUPYTERHUB_API_TOKEN") : token;
}

Result<std::string, DaemonError> read_answer(const net::Response& response, const net::Url& url) {
  if (response.status / 100 == 2) return response.body;
  const auto json = parse_json(response.body);
  std::string detail = json ? text_at(*json, "/detail") : "";
  if (response.status == 401) detail += " (set PODPOOL_TOKEN, or use --token-file)";
  if (detail.empty()) {
    detail = fmt::format("{} answered {}, and not as podpool does", url.text(), response.status);
  }
  return DaemonError{response.status, detail};
}

}  // namespace

std::string pool_path(std::string_view pool) { return "/pools/" + net::encode(pool); }

int DaemonError::report() const { return fail(status == 400 ? exit_usage : exit_failed, message); }

Result<net::Endpoint> find_daemon(const DaemonOptions& options) {
  const Environment environment = process_environment();
  const auto or_variable = [&](const std::string& flag, const char* name, const char* fallback) {
    return flag.empty() ? variable(environment, name, fallback) : flag;
  };
  const auto url =
      net::Url::parse(or_variable(options.server, "PODPOOL_URL", "127.0.0.1:8780"), "http");
  if (!url) return url.error().during(options.server.empty() ? "PODPOOL_URL" : "--server");
  net::Endpoint endpoint{*url};
  if (const auto file = or_variable(options.ca_file, "PODPOOL_CA_FILE", ""); !file.empty()) {
    const auto authority = read_file(file);
    if (!authority) return authority.error();
    endpoint.tls.ca_pem = *authority;
  }
  return endpoint;
}

Result<DaemonClient> DaemonClient::create(const DaemonOptions& options) {
  const auto endpoint = find_daemon(options);
  if (!endpoint) return endpoint.error();
  const auto http = net::HttpClient::create(*endpoint);
  if (!http) return http.error();
  const auto token = find_token(options, process_environment());
  if (!token) return token.error();

  DaemonClient client;
  client.http_ = *http;
  client.token_ = *token;
  return client;
}

Async<Result<Json, DaemonError>> DaemonClient::call(std::string method, std::string path,
                                                    std::string body) const {
  const auto text = co_await send(std::move(method), std::move(path), std::move(body));
  if (!text) co_return text.error();
  auto json = parse_json(*text);
  if (json && json->is_object()) co_return std::move(*json);
  co_return DaemonError{200,
                        http_->endpoint().url.text() + " answered 200, and not as podpool does"};
}

Async<Result<std::string, DaemonError>> DaemonClient::send(std::string method, std::string path,
                                                           std::string body) const {
  net::Request request{
      .method = std::move(method), .target = "/v1" + path, .body = std::move(body)};
  request.headers.add("Content-Type", "application/json");
  if (!token_.empty()) request.headers.add("Authorization", "Bearer " + token_);
  if (is_passive_) request.headers.add("Podpool-Passive", "true");
  const net::SendOptions options{20s};
  for (int attempt = 1;; ++attempt) {
    const auto response = co_await http_->send(request, options);
    if (!response) {
      co_return DaemonError{0,
                            response.error().message +
                                " (is `podpool serve` running there? See --server, PODPOOL_URL)"};
    }
    if (response->status != 503 || attempt == max_attempts) {
      co_return read_answer(*response, http_->endpoint().url);
    }
    co_await sleep_for(500ms);
  }
}

}  // namespace podpool::cli
