#include "gateway/daemon_calls.hpp"

#include <nlohmann/json.hpp>

#include "net/url.hpp"

namespace podpool::gateway {
namespace {

constexpr Duration call_timeout = 20s;
// A takeover after a crash takes about 15 s.
constexpr Duration patience_with_daemon = 20s;
constexpr Duration pause_between_tries = 250ms;
constexpr Duration token_check_holds = 10s;

Failure daemon_away(const net::NetError& error) {
  return {503, "daemon_unavailable", "podpool's daemon does not answer: " + error.message};
}

Outcome<Json> read_reply(const net::Response& response) {
  auto json = parse_json(response.body);
  if (!json || !json->is_object())
    return Failure{502, "daemon_unavailable", "the daemon answered, but not as podpool does"};
  if (response.status / 100 == 2) return std::move(*json);
  std::string_view reason = response.status >= 500 ? "daemon_unavailable" : "refused_by_daemon";
  if (response.status == 401) reason = "bad_token";
  if (response.status == 404) reason = "no_such_pool";
  return Failure{response.status, reason, text_at(*json, "/detail"),
                 text_at(*json, "/ended/reason"), text_at(*json, "/ended/time")};
}

}  // namespace

std::string pool_path(std::string_view pool) { return "/pools/" + net::encode(pool); }

Async<Outcome<void>> DaemonCalls::require_tokens() {
  if (real_now() < takes_tokens_until_) co_return Outcome<void>();
  const net::Request anonymous{.target = "/v1/profiles"};
  const net::SendOptions options{call_timeout};
  const auto response = co_await http_->send(anonymous, options);
  if (!response) co_return daemon_away(response.error());
  if (response->status == 401) {
    takes_tokens_until_ = real_now() + token_check_holds;
    co_return Outcome<void>();
  }
  if (response->status >= 500) co_return daemon_away(net::NetError{"it is not ready"});
  co_return Failure{
      500, "daemon_has_no_tokens",
      "the daemon asks for no token, so its gateway serves only programs on this machine"};
}

Async<Outcome<void>> DaemonCalls::await_tokens_required() {
  for (const Instant deadline = real_now() + patience_with_daemon;;) {
    auto is_safe = co_await require_tokens();
    if (is_safe || is_safe.error().status != 503 || real_now() >= deadline) co_return is_safe;
    co_await sleep_for(pause_between_tries);
  }
}

Async<Answer> DaemonCalls::send(net::Request request, std::string token) {
  if (is_public_) {
    const auto is_safe = co_await require_tokens();
    if (!is_safe) co_return is_safe.error();
  }
  if (!token.empty()) request.headers.add("Authorization", "Bearer " + token);
  const net::SendOptions options{call_timeout};
  auto response = co_await http_->send(std::move(request), options);
  if (!response) co_return daemon_away(response.error());
  co_return std::move(*response);
}

Async<Outcome<Json>> DaemonCalls::call(std::string method, std::string path, std::string token,
                                       std::string body) {
  const net::Request request{
      .method = std::move(method), .target = "/v1" + path, .body = std::move(body)};
  for (const Instant deadline = real_now() + patience_with_daemon;;) {
    const Answer answer = co_await send(request, token);
    auto reply = answer ? read_reply(*answer) : answer.error();
    if (reply || reply.error().status != 503 || real_now() >= deadline) co_return reply;
    co_await sleep_for(pause_between_tries);
  }
}

}  // namespace podpool::gateway
