#pragma once

#include "api/routes.hpp"

namespace podpool::api {

Async<net::Response> put_goal(Call call);
Async<net::Response> put_scale(Call call);
Async<net::Response> post_scale_up(Call call);
Async<net::Response> post_scale_down(Call call);
Async<net::Response> post_drain(Call call);

}  // namespace podpool::api
