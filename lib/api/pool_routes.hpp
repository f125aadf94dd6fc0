#pragma once

#include "api/routes.hpp"

namespace podpool::api {

Async<net::Response> list_pools(Call call);
Async<net::Response> get_pool(Call call);
Async<net::Response> get_history(Call call);
Async<net::Response> get_offer(Call call);
Async<net::Response> get_credentials(Call call);

}  // namespace podpool::api
