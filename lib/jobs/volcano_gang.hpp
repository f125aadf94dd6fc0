#pragma once

#include <optional>
#include <string_view>

#include "base/json.hpp"
#include "pool/pod.hpp"

/// What Volcano's scheduler means by "unschedulable". It says so of every gang that lacks pods,
/// as a healthy one does at first, and never takes it back.
namespace podpool::jobs {

/// Whether the pod waits only for the rest of its gang, to be made or to fit.
bool waits_for_its_gang(const Pod& pod);

/// Whether its queue has yet to admit this PodGroup, so that it can have no pods.
bool is_queued(const Json& group);

/// Why the PodGroup really waits, if it does. Only its Events say what a queue objects to.
std::optional<Trouble> cause_in_pod_group(const Json& group, const Json& events);

}  // namespace podpool::jobs
