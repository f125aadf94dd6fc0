#pragma once

#include <optional>

#include "api/routes.hpp"
#include "control/pool_controller.hpp"

/// What each kind of token may do on each kind of route. No handler need remember it.
namespace podpool::api {

bool covers(const Grant& grant, const PoolController& pool);

/// What any replica can tell from the token alone.
std::optional<net::Response> refuse_by_token(const Route& route, const Call& call);

/// What only the leader can, which knows who owns each pool. Another's pool is not found.
std::optional<net::Response> refuse_by_owner(const Route& route, const Call& call);

/// Whose share of the daemon the call uses. An operator's token has no limit.
std::optional<LimitedCaller> limited_caller(const Route& route, const Call& call);

/// A call by its owner, or one that changes it, keeps a pool from expiring.
void note_call(const Route& route, const Call& call);

}  // namespace podpool::api
