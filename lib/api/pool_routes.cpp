#include "api/pool_routes.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "api/pool_action.hpp"
#include "api/pool_json.hpp"
#include "api/responses.hpp"
#include "base/json_writer.hpp"
#include "control/instance.hpp"
#include "io/pending.hpp"

namespace podpool::api {
namespace {

void show_status(const Call& /*call*/, PoolController& pool, const Respond& respond) {
  respond(json_response(status_json(pool)));
}

void show_history(const Call& /*call*/, PoolController& pool, const Respond& respond) {
  respond(json_response(history_json(pool.history(), real_now())));
}

void show_offer(const Call& /*call*/, PoolController& pool, const Respond& respond) {
  respond(json_response(offer_json(offer_of(pool.spec().pod_template.json()))));
}

// Beyond the backend's own time limit. It is reached only if the pool ends meanwhile.
constexpr Duration credentials_deadline = 15s;

net::Response credentials_response(const std::string& address,
                                   const CredentialStore::Loaded& loaded) {
  if (!loaded) {
    return problem(is_transient(loaded.error().reason) ? 503 : 422,
                   "cannot read the credentials: " + loaded.error().message);
  }
  JsonWriter out;
  out.open('{').member("address", address).member("certificate", loaded->certificate);
  net::Response response = json_response(out.member("key", loaded->key).close('}').take());
  response.headers.add("Cache-Control", "no-store");
  return response;
}

}  // namespace

Async<net::Response> list_pools(Call call) {
  const Fleet& fleet = *call.services->instance.fleet();
  const auto is_user = [](const Grant& grant) { return !grant.user.empty(); };
  const auto doubt = fleet.doubt();
  if (doubt && !fleet.can_make_pools() && std::ranges::any_of(call.grants, is_user)) {
    co_return problem(503, doubt->message);
  }
  JsonWriter out;
  out.open('{').key("pools").open('[');
  for (const PoolController* pool : pools_in_reach(call)) out.literal(status_json(*pool));
  const Budget& budget = fleet.enforcer().budget();
  const std::string& user = call.grants.front().user;
  const Limits of_user = user.empty() ? budget.per_user : budget.terms_of(fleet.user(user)).limits;
  out.close(']').key("budget").literal(budget_json(fleet.enforcer(), of_user));
  out.member("time", format_timestamp(fleet.wall_time()));
  out.member("problem", doubt ? std::optional<std::string_view>(doubt->message) : std::nullopt);
  const std::string& error = call.services->reload_error;
  const bool may_hear = std::ranges::any_of(call.grants, &Grant::is_unlimited);
  out.member("reloadError",
             may_hear && !error.empty() ? std::optional<std::string_view>(error) : std::nullopt);
  co_return json_response(out.close('}').take());
}

Async<net::Response> get_pool(Call call) { return on_pool(std::move(call), show_status); }
Async<net::Response> get_history(Call call) { return on_pool(std::move(call), show_history); }
Async<net::Response> get_offer(Call call) { return on_pool(std::move(call), show_offer); }

Async<net::Response> get_credentials(Call call) {
  PoolController* pool = call.services->instance.find(call.parameters.front());
  if (pool == nullptr) co_return no_such_pool(call);
  if (const auto refusal = pool->refusal()) co_return problem(*refusal);
  if (!pool->spec().depends_on_scheduler())
    co_return problem(409, "pool '" + pool->spec().name + "' hosts no scheduler to connect to");
  if (pool->scheduler()->view().phase != SchedulerPhase::running) {
    co_return problem(503, joined("the scheduler does not run yet",
                                  pool->scheduler()->trouble().value_or(Trouble()).message));
  }
  const std::string address = pool->intent().scheduler.address;
  const Pending<CredentialStore::Loaded> answer;
  pool->scheduler()->credentials().load(answer.callback());
  const auto loaded = co_await answer.take_by(real_now() + credentials_deadline);
  co_return credentials_response(address, loaded.value_or(Trouble{.message = "no answer came"}));
}

}  // namespace podpool::api
