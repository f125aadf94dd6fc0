#include "gateway/dask_api.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "crypto/certificate.hpp"
#include "gateway/reports.hpp"
#include "input/document.hpp"

namespace podpool::gateway {
namespace {

// Then the client asks again. Proxies cut a request that is silent for much longer.
constexpr Duration longest_wait = 20s;
constexpr Duration shortest_poll = 50ms;
constexpr Duration longest_poll = 1s;
// By then the budget has had its say.
constexpr Duration time_for_a_share = 100ms;
// An operator's token lists everyone's clusters, and each one's credentials are a call.
constexpr int max_listed_with_credentials = 50;
constexpr int max_workers = 1'000'000;

Failure bad_request(std::string message) { return {422, "bad_request", std::move(message)}; }

Async<Outcome<Json>> get(const Call* call, std::string path) {
  return call->daemon->call("GET", std::move(path), call->token, "");
}

Async<Outcome<Json>> put(const Call* call, std::string path, const Json& body) {
  return call->daemon->call("PUT", std::move(path), call->token, to_text(body));
}

const std::string& cluster_name(const Call& call) { return call.path.segments.at(2); }

Async<Outcome<Json>> hosted_profile(const Call* call) {
  const auto list = co_await get(call, "/profiles");
  if (!list) co_return list.error();
  const std::string& name = call->settings->profile;
  for (const Json& profile : value_at(*list, "/profiles")) {
    if (text_at(profile, "/name") != name) continue;
    if (text_at(profile, "/schedulerKind") == "dask") co_return profile;
    co_return Failure{
        500, "bad_profile",
        fmt::format("the gateway's profile '{}' needs `scheduler: {{kind: dask}}`", name)};
  }
  co_return Failure{422, "bad_profile",
                    fmt::format("there is no profile '{}' that you may use", name)};
}

Async<Outcome<Json>> hosted_pool(const Call* call) {
  auto pool = co_await get(call, pool_path(cluster_name(*call)));
  if (!pool || hosts_dask(*pool)) co_return pool;
  co_return Failure{404, "no_such_pool",
                    fmt::format("pool '{}' hosts no Dask scheduler", cluster_name(*call))};
}

/// Null unless it is ready.
Async<Outcome<Json>> credentials_of(const Call* call, const Json* pool) {
  if (cluster_status_of(*pool) != "RUNNING") co_return Json();
  const std::string name = text_at(*pool, "/name");
  auto credentials = co_await get(call, pool_path(name) + "/credentials");
  if (credentials) add_gateway(*credentials, name, *call->settings);
  co_return credentials;
}

Async<Answer> show_options(const Call* call) {
  const auto profile = co_await hosted_profile(call);
  if (!profile) co_return profile.error();
  co_return json_answer({{"cluster_options", option_fields(*profile)}});
}

Async<Answer> list_clusters(const Call* call) {
  const std::string wanted = to_lower(call->path.parameter("status").value_or("pending,running"));
  const auto statuses = split(wanted, ',');
  const auto list = co_await get(call, "/pools");
  if (!list) co_return list.error();
  Json reports = Json::object();
  for (const Json& pool : value_at(*list, "/pools")) {
    if (!hosts_dask(pool) || std::ranges::count(statuses, to_lower(cluster_status_of(pool))) == 0)
      continue;
    Outcome<Json> credentials;
    if (std::ssize(reports) < max_listed_with_credentials)
      credentials = co_await credentials_of(call, &pool);
    reports[text_at(pool, "/name")] = cluster_report(pool, credentials ? *credentials : Json());
  }
  co_return json_answer(reports);
}

Async<Answer> create_cluster(const Call* call) {
  constexpr std::size_t profile_letters = 40;
  constexpr std::size_t random_digits = 10;
  const auto body = parse_json(call->request.body);
  const Json options = body ? value_at(*body, "/cluster_options") : Json();
  if (!body || !(options.is_null() || options.is_object()))
    co_return bad_request("cluster_options: must be a mapping, in JSON");
  const auto profile = co_await hosted_profile(call);
  if (!profile) co_return profile.error();
  const std::string& kind = call->settings->profile;
  const std::string name =
      kind.substr(0, profile_letters) + "-" + make_secret().substr(0, random_digits);
  // Nobody keeps the key. It only lets the request be repeated.
  const Json order{{"profile", kind},
                   {"parameters", parameters_from(options, *profile)},
                   {"key", make_secret()}};
  const auto made = co_await put(call, pool_path(name), order);
  if (!made) co_return made.error();
  co_return json_answer({{"name", name}}, 201);
}

Async<Answer> show_cluster(const Call* call) {
  const bool waits = call->path.parameter("wait").value_or("0") != "0";
  int looks_left = 2;  // The scheduler may end between the status and the credentials.
  for (const Instant began = real_now();;) {
    const auto pool = co_await hosted_pool(call);
    if (!pool && !waits && !pool.error().ended.empty())
      co_return json_answer(ended_cluster_report(cluster_name(*call), pool.error()));
    if (!pool) co_return pool.error();
    const bool is_awaited = waits && cluster_status_of(*pool) != "RUNNING";
    if (const auto why =
            is_awaited ? why_not_to_wait(*pool, real_wall_time(), call->settings->start_timeout)
                       : std::nullopt) {
      co_return Failure{409, "no_scheduler", *why};
    }
    const Duration waited = real_now() - began;
    if (!is_awaited || waited >= longest_wait || call->request.given_up()) {
      const auto credentials = co_await credentials_of(call, &*pool);
      if (credentials) co_return json_answer(cluster_report(*pool, *credentials));
      if (--looks_left == 0) co_return credentials.error();
    }
    co_await sleep_for(std::clamp(waited / 20, shortest_poll, longest_poll));
  }
}

Async<Answer> stop_cluster(const Call* call) {
  auto pool = co_await hosted_pool(call);
  if (pool)
    pool = co_await call->daemon->call("DELETE", pool_path(cluster_name(*call)), call->token, "");
  if (!pool && pool.error().status != 404) co_return pool.error();
  co_return net::Response{.status = 204};
}

/// `pool` is for a goal that keeps the size as it is.
Json read_goal(const Call& call, const Json& pool) {
  const auto json = parse_json(call.request.body);
  if (!json) throw InputError(json.error().message);
  const Document document = Document::from_json(*json, "");
  const Field body = document.root();
  if (call.path.segments.back() == "scale" || !body["active"].boolean_or(true)) {
    const Json count = call.path.segments.back() == "scale"
                           ? Json(body["count"].count(0, max_workers))
                           : value_at(pool, "/target");
    return {{"minimum", count}, {"maximum", count}};
  }
  Json goal = Json::object();
  for (const char* bound : {"minimum", "maximum"}) {
    if (body[bound]) goal[bound] = body[bound].count(0, max_workers);
  }
  return goal;
}

Async<Answer> resize_cluster(const Call* call) {
  auto pool = co_await hosted_pool(call);
  if (!pool) co_return pool.error();
  const auto goal = read_input([&] { return read_goal(*call, *pool); });
  if (!goal) co_return bad_request(goal.error().message);
  const auto stored = co_await put(call, pool_path(cluster_name(*call)) + "/goal", *goal);
  if (!stored) co_return stored.error();
  pool = stored;
  if (!value_at(*stored, "/shortfall").empty()) {
    co_await sleep_for(time_for_a_share);
    pool = co_await hosted_pool(call);
  }
  const std::string warning =
      scaling_warning(pool ? *pool : *stored,
                      std::max(integer_at(*goal, "/minimum"), integer_at(*goal, "/maximum")));
  co_return json_answer(
      {{"ok", warning.empty()}, {"msg", warning.empty() ? Json() : Json(warning)}});
}

struct DaskRoute {
  std::string_view method;
  std::string_view path;  // After `/api/v1`, with no final slash.
  Async<Answer> (*serve)(const Call* call);
};

constexpr auto dask_routes = std::to_array<DaskRoute>({
    {"GET", "/options", show_options},
    {"GET", "/clusters", list_clusters},
    {"POST", "/clusters", create_cluster},
    {"GET", "/clusters/NAME", show_cluster},
    {"DELETE", "/clusters/NAME", stop_cluster},
    {"POST", "/clusters/NAME/scale", resize_cluster},
    {"POST", "/clusters/NAME/adapt", resize_cluster},
});

/// The client shows the words of 404, 409, 422 and 500, and of no other status.
int status_with_words(const Failure& failure) {
  if (!failure.ended.empty()) return 409;
  if (failure.status == 404 || failure.status == 409) return failure.status;
  return failure.status >= 500 ? 500 : 422;
}

}  // namespace

Async<Answer> serve_dask_api(Call call) {
  if (call.path.segments.back().empty()) call.path.segments.pop_back();
  Path pattern = call.path;
  if (pattern.segments.size() > 2) pattern.segments[2] = "NAME";
  for (const DaskRoute& route : dask_routes) {
    if (route.method != call.request.method || route.path != pattern.from(1)) continue;
    Answer answer = co_await route.serve(&call);
    if (answer) co_return answer;
    Failure failure = answer.error();
    failure.status = status_with_words(failure);
    co_return failure;
  }
  co_return Failure{404, "no_such_route", "Dask Gateway's client has no such route"};
}

}  // namespace podpool::gateway
