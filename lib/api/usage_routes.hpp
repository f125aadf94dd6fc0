#pragma once

#include "api/routes.hpp"

namespace podpool::api {

Async<net::Response> get_usage(Call call);

}  // namespace podpool::api
