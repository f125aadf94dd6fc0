#pragma once

#include <array>
#include <string>
#include <vector>

#include "pods/pool_spec.hpp"

/// What is particular to the pods of Dask.
namespace podpool {

/// Dask reads where these are from variables, so a stock worker needs no option for them.
inline constexpr auto dask_secret_files = std::to_array<std::pair<std::string_view, const char*>>({
    {"dask-ca.pem", "DASK_DISTRIBUTED__COMM__TLS__CA_FILE"},
    {"dask-worker.pem", "DASK_DISTRIBUTED__COMM__TLS__WORKER__CERT"},
    {"dask-worker.pem", "DASK_DISTRIBUTED__COMM__TLS__CLIENT__CERT"},  // For tasks that submit.
    // The image's own configuration may name other keys.
    {"dask-worker.pem", "DASK_DISTRIBUTED__COMM__TLS__WORKER__KEY"},
    {"dask-worker.pem", "DASK_DISTRIBUTED__COMM__TLS__CLIENT__KEY"},
});

/// The command of a one-thread worker. `scheduler` may lack its scheme and port, and
/// `memory_limit` may be empty.
std::vector<std::string> dask_worker_args(std::string scheduler, std::string_view memory_limit);

/// Dask needs brackets around an IPv6 address, and takes them around any. They stay out of the
/// template's hash, because a working pod without them is just as good.
void bracket_dask_host(PoolSpec& pool);

}  // namespace podpool
