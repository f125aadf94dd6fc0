#include "api/dispatcher.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "api/authority.hpp"
#include "api/request_body.hpp"
#include "api/responses.hpp"
#include "base/text.hpp"
#include "control/instance.hpp"
#include "io/pending.hpp"
#include "net/url.hpp"

namespace podpool::api {
namespace {

constexpr std::string_view no_route = "none";

/// The segments that stand for the pattern's parameters, if the rest match.
std::optional<std::vector<std::string>> match(std::string_view pattern,
                                              const std::vector<std::string>& segments) {
  if (pattern == "/") pattern = "";
  // Most routes differ in their last segment alone.
  if (!segments.empty() && !pattern.ends_with('}') && !pattern.ends_with(segments.back())) {
    return std::nullopt;
  }
  if (std::ranges::count(pattern, '/') != std::ssize(segments)) return std::nullopt;
  std::vector<std::string> parameters;
  for (const std::string& segment : segments) {
    const std::string_view part = pattern.substr(1, pattern.find('/', 1) - 1);
    pattern.remove_prefix(part.size() + 1);
    if (part.starts_with('{')) {
      parameters.push_back(segment);
    } else if (part != segment) {
      return std::nullopt;
    }
  }
  return parameters;
}

/// A token that only the leader can judge may be anyone's, and must not tie up much memory.
bool is_too_long_for_a_stranger(const net::Request& head) {
  constexpr std::size_t most_bytes = 2U << 20U;
  return !head.headers.get("Transfer-Encoding").empty() ||
         parse_integer<std::size_t>(head.headers.get("Content-Length")) > most_bytes;
}

bool is_about_a_pool(const Route& route) {
  return route.access == Access::pool || route.access == Access::new_pool;
}

bool has_body(const net::Request& head) {
  const std::string_view length = head.headers.get("Content-Length");
  return (!length.empty() && length != "0") || !head.headers.get("Transfer-Encoding").empty();
}

Routing routing_for(const Route& route, const net::Request& request) {
  // Repeating a job's `replace` would start it twice. Every other request is safe to repeat.
  auto effect = is_about_a_pool(route) ? Routing::Effect::repeatable : Routing::Effect::once;
  if (route.method == "GET") effect = Routing::Effect::none;
  const bool forwarded = !request.headers.get(forwarded_header).empty();
  return {effect, forwarded ? Routing::Origin::standby : Routing::Origin::caller, real_now()};
}

Routing::Demand demand_for(const net::Request& request) {
  const bool given_up = request.method != "GET" && request.given_up && request.given_up();
  return given_up ? Routing::Demand::given_up : Routing::Demand::awaited;
}

net::Response too_busy() { return problem(503, "too many large requests at once; try again"); }

/// One user's or pool's costly requests wait for each other, and not for all the others'.
std::string flow_of(const Route& route, const Call& call) {
  if (!call.grants.empty() && !call.grants.front().user.empty()) {
    return "user " + call.grants.front().user;
  }
  return is_about_a_pool(route) ? call.parameters.front() : std::string(route.path);
}

net::Response unserved(const Routing& routing, const Instance& instance) {
  if (!routing.cause().empty()) return problem(503, routing.cause());
  const auto lack = instance.why_not_serving();
  return problem(503, lack ? lack->message : "the pools are starting");
}

void note_failure(Routing& routing, const net::NetError& error) {
  using enum Routing::Delivery;
  routing.on_forward_failed(error.sent ? in_doubt : not_sent, error.message, real_now());
}

}  // namespace

Result<Dispatcher::Admitted, net::Response> Dispatcher::admit(const net::Request& request) {
  auto target = net::Target::parse(request.target);
  if (!target) return problem(400, "the request's path is not valid");
  const std::string_view method =
      request.method == "HEAD" ? "GET" : std::string_view(request.method);

  Admitted admitted{.call = {.services = &services_, .query = std::move(target->query)}};
  std::string other_methods;
  for (const Route& route : routes()) {
    auto parameters = match(route.path, target->segments);
    if (!parameters) continue;
    if (route.method == method) {
      admitted.route = &route;
      admitted.call.parameters = std::move(*parameters);
      break;
    }
    other_methods.append(other_methods.empty() ? "" : ", ").append(route.method);
  }
  if (admitted.route == nullptr) {
    if (other_methods.empty()) return problem(404, "there is no such route; see /openapi.json");
    net::Response response = problem(405, "this route takes " + other_methods);
    response.headers.add("Allow", other_methods);
    return response;
  }
  admitted.cost = admitted.route->cost;
  if (admitted.route->access == Access::open) {
    if (has_body(request)) return problem(413, "this route takes no body");
    return admitted;
  }

  auto identity = access_.identify(request.headers);
  if (!identity) return identity.error();
  admitted.call.grants = std::move(identity->grants);
  admitted.unknown_token = std::move(identity->unknown_token);
  if (admitted.unknown_token.empty()) {
    if (auto refusal = refuse_by_token(*admitted.route, admitted.call)) return std::move(*refusal);
  } else if (is_too_long_for_a_stranger(request)) {
    return problem(
        413,
        "with a JupyterHub token or a pool's key, a body needs a Content-Length of at most 2 MiB");
  }
  return admitted;
}

Async<std::optional<net::Response>> Dispatcher::identify(Admitted* admitted,
                                                         const net::Request* request) {
  std::string token = std::exchange(admitted->unknown_token, std::string());
  std::string pool = is_about_a_pool(*admitted->route) ? admitted->call.parameters.front() : "";
  auto grant = co_await unknown_tokens_.judge(std::move(token), std::move(pool), request);
  if (!grant) {
    admitted->answer_delay = grant.error().delay;
    co_return grant.error().response;
  }
  admitted->call.grants.push_back(std::move(*grant));
  co_return refuse_by_token(*admitted->route, admitted->call);
}

Async<std::optional<net::Response>> Dispatcher::wait_for_share(Admitted* admitted,
                                                               LimitedCaller caller) {
  using Limiter = CallLimiter<LimitedCaller>;
  const Duration wait = services_.instance.fleet()->limiter().wait_for(caller);
  if (wait > Limiter::longest_wait) {
    admitted->answer_delay = 1s;
    co_return too_many_calls(wait - Limiter::longest_wait);
  }
  const Duration cost =
      admitted->cost == Cost::heavy ? call_cost::heavy_call : call_cost::light_call;
  charge(caller, cost + call_cost::of_text(admitted->weight));
  admitted->caller = std::move(caller);
  if (wait > 0s) co_await sleep_for(wait);
  co_return std::nullopt;
}

void Dispatcher::charge(const LimitedCaller& caller, Duration cost) {
  if (Fleet* fleet = services_.instance.fleet()) fleet->limiter().charge(caller, cost);
}

std::optional<net::Response> Dispatcher::screen(const net::Request& head) {
  const auto admitted = admit(head);
  if (admitted) return std::nullopt;
  services_.metrics.on_http_request(no_route, admitted.error().status, 0s);
  return admitted.error();
}

net::Response Dispatcher::refuse(int status, std::string_view detail) {
  services_.metrics.on_http_request(no_route, status, 0s);
  return problem(status, detail);
}

Async<net::Response> Dispatcher::handle(net::Request request) {
  const Instant started = real_now();
  auto admitted = admit(request);
  if (!admitted) {
    services_.metrics.on_http_request(no_route, admitted.error().status, 0s);
    co_return admitted.error();
  }
  const std::string_view path = admitted->route->path;
  net::Response response = co_await answer(&*admitted, std::move(request));
  if (admitted->caller) charge(*admitted->caller, call_cost::of_text(response.body.size()));
  if (admitted->answer_delay > 0s) co_await sleep_for(admitted->answer_delay);
  response.keep_alive = keeps_connection(services_.instance.leadership().role, response.status);
  services_.metrics.on_http_request(path, response.status, real_now() - started);
  co_return response;
}

Async<net::Response> Dispatcher::answer(Admitted* admitted, net::Request request) {
  const auto weight = weigh_body(request.body);
  if (!weight) co_return problem(400, weight.error().message);
  admitted->weight = *weight;
  Throttle::Reservation memory;
  if (*weight > Throttle::light_bytes) {
    admitted->cost = Cost::heavy;
    memory = throttle_.reserve(*weight);
    if (!memory) co_return too_busy();
  }
  auto response = co_await route(admitted, &request);
  if (!response) response = refuse_by_owner(*admitted->route, admitted->call);
  if (response) co_return std::move(*response);
  if (request.headers.get(passive_header).empty()) note_call(*admitted->route, admitted->call);
  admitted->call.body = std::move(request.body);
  co_return co_await admitted->route->handler(std::move(admitted->call));
}

Leadership Dispatcher::leadership_for(const Admitted& admitted) const {
  const Instance& instance = services_.instance;
  switch (admitted.route->access) {
    case Access::open:
      return {Leadership::Role::leader};  // These are about the replica that is asked.
    case Access::any_token:
      return instance.leadership_of_all();
    case Access::new_pool:
      return instance.leadership_for_new(admitted.call.parameters.front());
    case Access::pool:
      return instance.leadership_of(admitted.call.parameters.front());
    case Access::everything:
      break;
  }
  return instance.leadership();
}

Async<net::NetResult<net::Response>> Dispatcher::forward(const LeaderAddress& leader,
                                                         const net::Request& request) {
  return forwarder_.forward(leader, request, [&instance = services_.instance, url = leader.url] {
    return instance.other_leader() != nullptr && instance.other_leader()->url == url;
  });
}

bool Dispatcher::may_be_answered(const Admitted& admitted) {
  return admitted.unknown_token.empty() &&
         (admitted.caller || !limited_caller(*admitted.route, admitted.call)) &&
         (admitted.has_turn || admitted.cost == Cost::light);
}

Async<std::optional<net::Response>> Dispatcher::prepare(Admitted* admitted,
                                                        const net::Request* request) {
  if (!admitted->unknown_token.empty()) co_return co_await identify(admitted, request);
  auto caller = limited_caller(*admitted->route, admitted->call);
  if (caller && !admitted->caller) co_return co_await wait_for_share(admitted, std::move(*caller));
  admitted->has_turn = co_await throttle_.take_turn(flow_of(*admitted->route, admitted->call));
  if (!admitted->has_turn) co_return too_busy();
  co_return std::nullopt;
}

Async<std::optional<net::Response>> Dispatcher::route(Admitted* admitted,
                                                      const net::Request* request) {
  using Step = Routing::Step;
  const Executor executor = co_await asio::this_coro::executor;
  Routing routing = routing_for(*admitted->route, *request);
  std::optional<TaskGroup> attempt;
  std::optional<Pending<net::NetResult<net::Response>>> outcome;
  while (true) {
    const Leadership leadership = leadership_for(*admitted);
    const Step step = routing.next(leadership, demand_for(*request), real_now());
    if (step != Step::await_leader) attempt.reset();
    if (step == Step::refuse) co_return unserved(routing, services_.instance);
    if (step == Step::answer_here) {
      if (may_be_answered(*admitted)) co_return std::nullopt;
      auto refusal = co_await prepare(admitted, request);
      if (refusal) co_return refusal;
      continue;  // Much may have changed during the wait.
    }
    admitted->has_turn = false;
    if (step != Step::await_leader) outcome.emplace();
    if (step == Step::forward) {
      attempt.emplace(executor).spawn(
          deliver(forward(*leadership.other_leader, *request), outcome->callback()));
    }
    auto answer = co_await outcome->take_by(real_now() + Routing::interval);
    if (!answer) continue;
    if (*answer) co_return std::move(**answer);
    note_failure(routing, answer->error());
  }
}

}  // namespace podpool::api
