#pragma once

#include "api/routes.hpp"

/// The files in assets/, which are built into the binary. They hold no data, so need no token.
namespace podpool::api {

Async<net::Response> get_page(Call call);
Async<net::Response> get_page_script(Call call);
Async<net::Response> get_page_style(Call call);
Async<net::Response> get_openapi(Call call);

}  // namespace podpool::api
