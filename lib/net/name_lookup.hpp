#pragma once

#include <boost/asio/ip/address.hpp>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "io/async.hpp"

namespace podpool::net {

using Addresses = std::vector<asio::ip::address>;

/// A lookup cannot be cancelled, so at the deadline it is left to finish unobserved.
Async<Result<Addresses>> look_up_name(std::string host, Instant deadline);

}  // namespace podpool::net
