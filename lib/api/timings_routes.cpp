#include "api/timings_routes.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "api/pool_action.hpp"
#include "api/request_body.hpp"
#include "api/responses.hpp"
#include "control/instance.hpp"

namespace podpool::api {
namespace {

Duration read_timing(const Field& field) {
  if (!field || !field.json().is_number()) field.fail("must be a number of seconds");
  return std::min(field.duration(), Timings::longest);
}

void show_timings(const Call& call, PoolController& pool, const Respond& respond) {
  const TimingsKeeper& timings = call.services->instance.fleet()->timings();
  Json json{{"startSeconds", nullptr}, {"tasks", Json::object()}};
  if (const auto start = timings.start_of(pool.spec())) json["startSeconds"] = to_seconds(*start);
  for (const auto& [kind, took] : timings.tasks_of(pool.spec()))
    json["tasks"][kind] = to_seconds(took);
  respond(json_response(to_text(json)));
}

void note_timings(const Call& call, PoolController& pool, const Respond& respond) {
  const Document document = read_body(call.body);
  const Field body = document.root();
  body.allow_keys({"starts", "tasks"});
  const auto given_starts = body["starts"].items();
  const auto given_tasks = body["tasks"].entries();
  if (std::max(given_starts.size(), given_tasks.size()) > Timings::max_kinds_of_an_owner)
    body.fail(fmt::format("may have {} starts and tasks each", Timings::max_kinds_of_an_owner));

  std::vector<Duration> starts;
  std::ranges::transform(given_starts, std::back_inserter(starts), read_timing);
  Timings::Tasks tasks;
  for (const auto& [kind, seconds] : given_tasks) {
    const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0; };
    if (kind.size() > Timings::max_kind_bytes || !std::ranges::all_of(kind, is_plain))
      seconds.fail(fmt::format("a kind is up to {} letters and digits", Timings::max_kind_bytes));
    tasks.emplace_back(kind, read_timing(seconds));
  }
  call.services->instance.fleet()->timings().note(pool.spec(), starts, tasks);
  respond(json_response("{}"));
}

}  // namespace

Async<net::Response> get_timings(Call call) { return on_pool(std::move(call), show_timings); }
Async<net::Response> post_timings(Call call) { return on_pool(std::move(call), note_timings); }

}  // namespace podpool::api
