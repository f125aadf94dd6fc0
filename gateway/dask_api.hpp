#pragma once

#include "gateway/podpool_api.hpp"

namespace podpool::gateway {

/// Dask Gateway's routes under `/api/v1`, in terms of the daemon's.
Async<Answer> serve_dask_api(Call call);

}  // namespace podpool::gateway
