#pragma once

#include "api/routes.hpp"

namespace podpool::api {

Async<net::Response> get_timings(Call call);
Async<net::Response> post_timings(Call call);

}  // namespace podpool::api
