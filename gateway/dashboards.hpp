#pragma once

#include "gateway/paths.hpp"
#include "gateway/schedulers.hpp"

/// A dashboard is its owner's code, and whoever has its link may look. So it gets only the headers
/// that are listed, and can set only those.
namespace podpool::gateway {

net::Request request_for_dashboard(const net::Request& request, const Path& path);
/// `request` is the visitor's own.
Answer answer_from_dashboard(net::Response answer, const net::Request& request, const Path& path);

Async<Answer> serve_dashboard(Schedulers* schedulers, net::Request request, Path path);

}  // namespace podpool::gateway
