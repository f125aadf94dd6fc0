#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/json.hpp"
#include "base/result.hpp"
#include "base/time.hpp"

/// What lets a worker finish its work after someone else has evicted its pod.
namespace podpool {

/// Gives the worker container a preStop hook that waits to be released, for `timeout` at most.
Result<Json> with_drain_hook(Json pod_template, Duration timeout);

/// Without one, `kubectl drain` refuses the pod.
void add_owner(Json& pod_template, std::string_view pool);

/// The garbage collector knows an owner by its uid alone, across namespaces. The template keeps the
/// uid that its hash was made with.
void make_owner_unique(Json& pod, std::string_view namespace_name);

/// Run in the worker container, it ends the hook, whether or not that has begun.
std::vector<std::string> release_command();

}  // namespace podpool
