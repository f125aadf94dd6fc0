#include "api/authority.hpp"

#include <algorithm>

#include "api/pool_action.hpp"
#include "api/responses.hpp"
#include "control/instance.hpp"

namespace podpool::api {
namespace {

bool may_reach(const Grant& grant, const Route& route, const Call& call) {
  switch (route.access) {
    case Access::open:
    case Access::any_token:
      return true;
    case Access::new_pool:
      return !grant.pools;
    case Access::pool:
      return !grant.pools || grant.pools->contains(call.parameters.front());
    case Access::everything:
      break;
  }
  return grant.is_unlimited();
}

bool has_right(const Grant& grant, const Route& route) {
  if (route.content == Content::output) return grant.logs;
  return (route.method == "GET" && route.content != Content::secret) || !grant.read_only;
}

PoolController* pool_of(const Route& route, const Call& call) {
  return route.access == Access::pool ? call.services->instance.find(call.parameters.front())
                                      : nullptr;
}

}  // namespace

bool covers(const Grant& grant, const PoolController& pool) {
  const PoolSpec& spec = pool.spec();
  if (!grant.key_digest.empty())
    return grant.pools->contains(spec.name) && pool.has_key(grant.key_digest);
  if (!grant.user.empty()) return spec.origin && spec.origin->order.owner == grant.user;
  return !grant.pools || (!spec.origin && grant.pools->contains(spec.name));
}

std::optional<net::Response> refuse_by_token(const Route& route, const Call& call) {
  const auto reaches = [&](const Grant& grant) { return may_reach(grant, route, call); };
  const auto allows = [&](const Grant& grant) { return reaches(grant) && has_right(grant, route); };
  if (std::ranges::any_of(call.grants, allows)) return std::nullopt;
  if (std::ranges::any_of(call.grants, reaches)) {
    return problem(403, route.content == Content::output
                            ? "this token may not read workers' logs; it would need `logs: true`"
                            : "this token is read-only");
  }
  if (!call.grants.front().key_digest.empty())
    return problem(403, "a pool's key reaches only that pool, and cannot make one");
  return problem(403, call.grants.front().user.empty()
                          ? "this token is limited to other pools"
                          : "a user's token reaches only the profiles, and that user's pools");
}

std::optional<net::Response> refuse_by_owner(const Route& route, const Call& call) {
  const PoolController* pool = pool_of(route, call);
  const auto allows = [&](const Grant& grant) {
    return covers(grant, *pool) && has_right(grant, route);
  };
  if (pool == nullptr || std::ranges::any_of(call.grants, allows)) return std::nullopt;
  return no_such_pool(call);
}

std::optional<LimitedCaller> limited_caller(const Route& route, const Call& call) {
  if (call.grants.empty() || std::ranges::any_of(call.grants, &Grant::is_unlimited))
    return std::nullopt;
  const Grant& grant = call.grants.front();
  Owner owner{Owner::Kind::user, grant.user};
  if (grant.pools && grant.user.empty()) {
    owner = {Owner::Kind::configuration, grant.pools->empty() ? "" : *grant.pools->begin()};
    if (route.access == Access::pool) owner.name = call.parameters.front();
  }
  return LimitedCaller{std::move(owner), std::ranges::all_of(call.grants, &Grant::read_only)};
}

void note_call(const Route& route, const Call& call) {
  PoolController* pool = pool_of(route, call);
  if (pool == nullptr || !pool->spec().origin) return;
  const auto is_owner = [&, owner = pool->spec().origin->order.owner](const Grant& grant) {
    return grant.user == owner && !grant.read_only;
  };
  if (route.method != "GET" || std::ranges::any_of(call.grants, is_owner)) {
    call.services->instance.fleet()->user_pool(pool->spec().name)->renew();
  }
}

}  // namespace podpool::api
