#pragma once

#include <optional>
#include <string>

#include "base/time.hpp"
#include "gateway/answers.hpp"
#include "net/tls_router.hpp"

/// Turns the daemon's answers into those of Dask Gateway. `pool` is a pool's status.
namespace podpool::gateway {

bool hosts_dask(const Json& pool);
/// Its scheduler has called the daemon, so it listens.
bool is_ready(const Json& pool);
/// Where its scheduler is, if the daemon is sure of that.
Outcome<net::Destination> scheduler_of(const Json& pool);

std::string_view cluster_status_of(const Json& pool);
/// `credentials` may be null.
Json cluster_report(const Json& pool, const Json& credentials);
Json ended_cluster_report(std::string_view name, const Failure& ending);

/// Why a cluster that is not ready is not worth waiting for any longer.
std::optional<std::string> why_not_to_wait(const Json& pool, WallTime now, Duration start_timeout);
/// Empty, or why it will have fewer workers than `wanted`.
std::string scaling_warning(const Json& pool, std::int64_t wanted);

/// The fields of the form for a profile.
Json option_fields(const Json& profile);
/// The parameters for what the form or its user gave.
Json parameters_from(const Json& options, const Json& profile);

}  // namespace podpool::gateway
