#pragma once

#include "api/routes.hpp"

namespace podpool::api {

Async<net::Response> list_pools(Call call);
Async<net::Response> get_pool(Call call);
Async<net::Response> list_workers(Call call);
Async<net::Response> get_history(Call call);
Async<net::Response> put_scale(Call call);
Async<net::Response> post_scale_up(Call call);
Async<net::Response> post_scale_down(Call call);

Async<net::Response> list_blocks(Call call);
Async<net::Response> get_block(Call call);
Async<net::Response> put_block(Call call);
Async<net::Response> delete_block(Call call);

}  // namespace podpool::api
