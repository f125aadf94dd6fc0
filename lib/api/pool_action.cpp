#include "api/pool_action.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "api/authority.hpp"
#include "api/responses.hpp"
#include "base/text.hpp"
#include "control/instance.hpp"
#include "io/pending.hpp"

namespace podpool::api {

Async<net::Response> on_pool(Call call, PoolAction action) {
  PoolController* pool = call.services->instance.find(call.parameters.front());
  if (pool == nullptr) co_return no_such_pool(call);
  const Pending<net::Response> answer;
  try {
    action(call, *pool, answer.callback());
  } catch (const InputError& error) {
    co_return problem(400, error.what());
  }
  auto response = co_await answer.take_by(never);
  co_return std::move(*response);
}

std::vector<const PoolController*> pools_in_reach(const Call& call) {
  const Instance& instance = call.services->instance;
  std::vector<const PoolController*> pools;
  for (const auto& entry : instance.pools()) {
    const auto reaches = [&](const Grant& grant) { return covers(grant, *entry.second); };
    if (std::ranges::any_of(call.grants, reaches) && instance.find(entry.first) != nullptr) {
      pools.push_back(entry.second.get());
    }
  }
  return pools;
}

net::Response no_such_pool(const Call& call) {
  const std::string& name = call.parameters.front();
  const auto is_callers = [&](const EndedPool& pool) {
    return std::ranges::any_of(call.grants, [&](const Grant& grant) {
      if (!grant.key_digest.empty()) return grant.key_digest == pool.key_digest;
      return grant.is_unlimited() || (!grant.pools && grant.user == pool.owner);
    });
  };
  Refusal refusal{Refusal::Kind::not_found,
                  fmt::format("there is no pool '{}'", shorten(name, 100))};
  const Fleet& fleet = *call.services->instance.fleet();
  if (const EndedPool* ended = fleet.ended_pools().find(name, fleet.wall_time(), is_callers)) {
    refusal.ending = ended->ending;
    refusal.message += fmt::format(" any more: {}, {} ago", describe(ended->ending.reason),
                                   format_age(fleet.wall_time() - ended->ending.at));
    refusal.message = joined(refusal.message, ended->ending.detail);
  }
  return problem(refusal);
}

net::Response wrong_mode(const PoolController& pool, std::string_view requests) {
  return problem(409, fmt::format("pool '{}' has mode {}, and takes no {}", pool.spec().name,
                                  name_of(pool.spec().policy.mode), requests));
}

net::Response not_known_yet(const PoolController& pool) {
  return problem(503, pool.health().hold.value_or(Trouble()).message);
}

}  // namespace podpool::api
