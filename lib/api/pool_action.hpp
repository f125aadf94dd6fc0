#pragma once

#include <functional>

#include "api/routes.hpp"
#include "control/pool_controller.hpp"

/// What the routes of one pool share.
namespace podpool::api {

using Respond = std::function<void(net::Response)>;
/// Answers through `respond`, at once or later. May throw InputError before it does.
using PoolAction = void (*)(const Call& call, PoolController& pool, const Respond& respond);

/// Finds the pool, and waits for the action's answer. The controller bounds that wait.
Async<net::Response> on_pool(Call call, PoolAction action);

/// The pools that the caller may see, by name.
std::vector<const PoolController*> pools_in_reach(const Call& call);

/// If a pool of the caller's had the name lately, it says why that ended.
net::Response no_such_pool(const Call& call);

/// The 409 for a request that is meant for the other mode. `requests` says what it was.
net::Response wrong_mode(const PoolController& pool, std::string_view requests);

/// An empty list from a pool that has not started would say that its workers or blocks are gone.
net::Response not_known_yet(const PoolController& pool);

}  // namespace podpool::api
