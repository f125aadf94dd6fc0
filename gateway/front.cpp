#include "gateway/front.hpp"

#include <nlohmann/json.hpp>

#include "base/address.hpp"
#include "base/text.hpp"
#include "base/version.hpp"
#include "crypto/crypto.hpp"
#include "gateway/dashboards.hpp"
#include "gateway/dask_api.hpp"

namespace podpool::gateway {
namespace {

// Each may be a connection to the daemon, which takes 1,024.
constexpr int max_calls = 512;
constexpr int max_calls_with_a_token = 32;
// Further ones wait for a place, for longer than a `?wait` holds one.
constexpr int waiting_calls_per_place = 8;
constexpr Duration longest_wait_for_a_place = 25s;

constexpr auto kind_names = std::to_array<std::string_view>(
    {"unknown", "health", "metrics", "dask_api", "podpool_api", "dashboard"});

/// A page of another site reaches loopback too, also under a name of its own.
bool may_come_from_a_web_page(const net::Headers& headers) {
  const std::string host(host_of(to_lower(headers.get("Host"))));
  return !headers.get("Origin").empty() || !(host == "localhost" || canonical_ip(host));
}

}  // namespace

Front::Front(const Settings& settings, DaemonCalls& daemon, Schedulers& schedulers, Meters& meters)
    : settings_(settings),
      daemon_(daemon),
      schedulers_(schedulers),
      meters_(meters),
      calls_(max_calls, max_calls_with_a_token),
      waiting_calls_(max_calls * waiting_calls_per_place,
                     max_calls_with_a_token * waiting_calls_per_place) {}

/// Dask Gateway's client sends each body first with no token, and is not to be cut off for that.
std::optional<net::Response> Front::screen(const net::Request& /*head*/) { return std::nullopt; }

net::Response Front::refuse(int status, std::string_view detail) {
  meters_.on_refused("bad_request", "", detail);
  return error_answer(status, detail);
}

Async<net::Response> Front::handle(net::Request request) {
  const std::string peer = request.peer;
  const bool shows_token = !request.headers.get("Authorization").empty();
  Path path = read_path(request.target);
  const std::string_view kind = kind_names.at(static_cast<std::size_t>(path.kind));
  Answer answer = co_await serve(std::move(request), std::move(path));
  if (!answer) {
    const Failure failure = answer.error();
    // A first try with no token is part of the protocol. The daemon's words may quote a user's
    // value.
    const bool is_daemons = failure.reason == "refused_by_daemon" ||
                            failure.reason == "no_such_pool" || failure.reason == "no_scheduler";
    if (failure.status != 401 || shows_token)
      meters_.on_refused(failure.reason, peer, is_daemons ? kind : failure.message);
    answer = error_answer(failure.status, failure.message);
  } else if (answer->status >= 400 && !answer->rest) {
    meters_.on_refused(answer->status == 401 ? "bad_token" : "refused_by_daemon", peer, kind);
  }
  meters_.on_request(kind, answer->status);
  co_return std::move(*answer);
}

Async<Answer> Front::serve(net::Request request, Path path) {
  using enum Path::Kind;
  const std::string_view first =
      path.kind == dask_api ? std::string_view(path.segments.front()) : "";
  if (path.kind == health || first == "health") co_return json_answer({{"status", "pass"}});
  if (first == "version") co_return json_answer({{"version", version()}, {"backend", "podpool"}});
  if (path.kind == metrics)
    co_return text_answer(meters_.render(schedulers_.open_connections()),
                          "text/plain; version=0.0.4; charset=utf-8");
  if (path.kind == unknown) co_return Failure{404, "no_such_route", "there is no such route"};
  if (path.kind == dashboard)
    co_return co_await serve_dashboard(&schedulers_, std::move(request), std::move(path));
  co_return co_await serve_api(std::move(request), std::move(path));
}

Async<Answer> Front::serve_api(net::Request request, Path path) {
  const auto token = token_in(request.headers.get("Authorization"));
  const bool is_dasks = path.kind == Path::Kind::dask_api;
  if (!token && is_dasks)
    co_return Failure{401, "bad_token",
                      "this needs a token: JupyterHub's, or podpool's as the password"};
  const auto place = co_await place_for(hex_digest_of(token.value_or("")));
  if (!place)
    co_return Failure{is_dasks ? 500 : 429, "too_many_calls",
                      "too many calls are under way at once; try again"};
  if (may_come_from_a_web_page(request.headers)) {
    const auto is_safe = co_await daemon_.await_tokens_required();
    if (!is_safe) co_return is_safe.error();
  }
  Call call{&daemon_, &settings_, std::move(request), std::move(path), token.value_or("")};
  if (is_dasks) co_return co_await serve_dask_api(std::move(call));
  co_return co_await serve_podpool_api(std::move(call));
}

Async<std::shared_ptr<void>> Front::place_for(std::string caller) {
  auto place = calls_.take(caller);
  const auto waiting = place ? nullptr : waiting_calls_.take(caller);
  for (const Instant deadline = real_now() + longest_wait_for_a_place;
       waiting && !place && real_now() < deadline; place = calls_.take(caller)) {
    co_await sleep_for(50ms);
  }
  co_return place;
}

}  // namespace podpool::gateway
