#include "api/usage_routes.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "api/authority.hpp"
#include "api/responses.hpp"
#include "base/json_writer.hpp"
#include "control/instance.hpp"
#include "io/pending.hpp"

namespace podpool::api {
namespace {

// A leader that is deposed meanwhile never answers.
constexpr Duration usage_timeout = 25s;

bool shows_usage(const Grant& grant, const UsageKey& key) {
  if (!grant.key_digest.empty()) return false;
  if (grant.pools) return key.profile.empty() && grant.pools->contains(key.owner);
  return grant.user.empty() || (!key.profile.empty() && key.owner == grant.user);
}

std::optional<std::string> date_in(const Call& call, const std::string& name) {
  const auto found = call.query.find(name);
  return found == call.query.end() ? std::nullopt : std::optional(found->second);
}

std::string usage_json(const Period& period, const UsageReport& report) {
  constexpr auto names = std::to_array({"podHours", "cpuHours", "memoryGiBHours", "gpuHours"});
  const auto or_null = [](const std::string& text) {
    return text.empty() ? std::nullopt : std::optional<std::string_view>(text);
  };
  JsonWriter json;
  json.open('{').member("since", format_day(period.since));
  json.member("until", format_day(period.until)).member("problem", or_null(report.problem));
  json.key("usage").open('[');
  for (const auto& [key, used] : report.rows) {
    json.open('{').member("owner", or_null(key.owner)).member("profile", or_null(key.profile));
    for (std::size_t i = 0; i < names.size(); ++i) {
      json.key(names.at(i)).literal(fmt::format("{:.6f}", used.seconds.at(i) / 3600));
    }
    json.close('}');
  }
  return json.close(']').close('}').take();
}

}  // namespace

Async<net::Response> get_usage(Call call) {
  Fleet& fleet = *call.services->instance.fleet();
  const auto period =
      read_period(date_in(call, "since"), date_in(call, "until"), day_of(fleet.wall_time()));
  if (!period) co_return problem(400, period.error().message);

  const auto caller = limited_caller({.access = Access::any_token}, call);
  const auto shows = [grants = call.grants](const UsageKey& key) {
    return std::ranges::any_of(grants, [&](const Grant& grant) { return shows_usage(grant, key); });
  };
  const Pending<Result<UsageReport, Refusal>> answer;
  fleet.usage_reader().read({*period, shows, caller ? caller->owner.name : ""}, answer.callback());
  const auto report = co_await answer.take_by(real_now() + usage_timeout);
  if (!report) co_return problem(503, "the records of usage were not read in time");
  if (!*report) co_return problem(report->error());

  // One row costs the daemon as much to find as all of them do.
  if (Fleet* present = call.services->instance.fleet(); present != nullptr && caller) {
    present->limiter().charge(*caller, call_cost::of_text((*report)->bytes_read),
                              call_cost::longest_wait_for_pool);
  }
  co_return json_response(usage_json(*period, **report));
}

}  // namespace podpool::api
