#include "api/scale_routes.hpp"

#include <fmt/core.h>

#include "api/pool_action.hpp"
#include "api/pool_json.hpp"
#include "api/request_body.hpp"
#include "api/responses.hpp"
#include "base/text.hpp"
#include "control/pool_controller.hpp"
#include "input/duration.hpp"

namespace podpool::api {
namespace {

constexpr std::size_t max_caller_bytes = 200;
constexpr std::size_t max_problem_bytes = 500;

std::optional<Caller> read_caller(const Field& body) {
  if (!body["caller"]) {
    for (const char* key : {"sequence", "release"}) {
      if (body[key]) body[key].fail("needs `caller`");
    }
    return std::nullopt;
  }
  Caller caller{.name = body["caller"].text(), .releases = body["release"].boolean_or(false)};
  if (caller.name.empty() || caller.name.size() > max_caller_bytes ||
      printable(caller.name) != caller.name) {
    body["caller"].fail(
        fmt::format("must be 1 to {} bytes, without control characters", max_caller_bytes));
  }
  if (const Field sequence = body["sequence"])
    caller.sequence = sequence.integer(0, max_exact_integer);
  return caller;
}

ScaleRequest read_scale(const Field& body) {
  body.allow_keys(
      {"target", "busy", "ttlSeconds", "caller", "sequence", "release", "working", "problem"});
  ScaleRequest request{.caller = read_caller(body)};
  if (const Field target = body["target"]) request.target = target.integer(0, max_exact_integer);
  if (const Field busy = body["busy"]) request.busy = busy.texts();
  if (const Field problem = body["problem"]) {
    if (!request.caller) problem.fail("needs `caller`");
    request.problem = printable(shorten(problem.text(), max_problem_bytes));
  }
  if (const Field ttl = body["ttlSeconds"]) request.ttl = 1s * ttl.integer(0, max_duration / 1s);
  return request;
}

ScaleRequest read_scale_up(const Field& body) {
  const std::int64_t count = body["n"].integer(0, max_exact_integer);
  body.allow_keys({"n", "caller", "sequence", "release", "working"});
  return {.at_least = count, .caller = read_caller(body)};
}

ScaleRequest read_scale_down(const Field& body) {
  body.allow_keys({"workers", "target", "caller", "sequence", "release", "working"});
  if (!body["workers"]) body["workers"].fail("is required, and must be a list of strings");
  ScaleRequest request{.retire = body["workers"].texts(), .caller = read_caller(body)};
  if (const Field target = body["target"]) request.target = target.integer(0, max_exact_integer);
  return request;
}

ScaleRequest read_goal(const Field& body) {
  body.allow_keys({"minimum", "maximum"});
  Goal goal;
  if (const Field least = body["minimum"]) goal.minimum = least.count(0, max_pool_size);
  if (const Field most = body["maximum"]) {
    goal.maximum = most.count(0, max_pool_size);
    if (goal.maximum < goal.minimum) most.fail("must be at least the minimum");
  }
  return {.goal = goal};
}

template <ScaleRequest (*Read)(const Field&)>
void scale(const Call& call, PoolController& pool, const Respond& respond) {
  // The parsed body may be large, and is gone before the answer is built.
  ScaleRequest request = [&] {
    const Document document = read_body(call.body);
    ScaleRequest read = Read(document.root());
    if (const Field working = document.root()["working"]) read.working = working.boolean();
    return read;
  }();
  ScaleRequests* requests = pool.scale_requests();
  if (requests == nullptr) return respond(wrong_mode(pool, "scale calls"));
  requests->scale(std::move(request), [&pool, respond](const auto& outcome) {
    if (!outcome) return respond(problem(outcome.error()));
    respond(json_response(scale_reply_json(pool, *outcome, Read == read_scale_down)));
  });
}

DrainRequest read_drain(std::string_view text) {
  const Document document = read_body(text);
  const Field body = document.root();
  body.allow_keys({"workers", "node"});
  DrainRequest request{body["workers"].texts(), body["node"].text_or("")};
  if (!body["workers"] && request.node.empty())
    body["workers"].fail("is required, unless `node` is given");
  return request;
}

void drain(const Call& call, PoolController& pool, const Respond& respond) {
  DrainRequest request = read_drain(call.body);
  ScaleRequests* requests = pool.scale_requests();
  if (requests == nullptr) return respond(wrong_mode(pool, "drain calls"));
  requests->drain(std::move(request), [&pool, respond](const auto& effect) {
    respond(effect ? json_response(drain_reply_json(pool, *effect)) : problem(effect.error()));
  });
}

}  // namespace

Async<net::Response> post_drain(Call call) { return on_pool(std::move(call), drain); }
Async<net::Response> put_goal(Call call) { return on_pool(std::move(call), scale<read_goal>); }
Async<net::Response> put_scale(Call call) { return on_pool(std::move(call), scale<read_scale>); }
Async<net::Response> post_scale_up(Call call) {
  return on_pool(std::move(call), scale<read_scale_up>);
}
Async<net::Response> post_scale_down(Call call) {
  return on_pool(std::move(call), scale<read_scale_down>);
}

}  // namespace podpool::api
