#pragma once

#include <string>

namespace podpool::net {

/// An IP of this machine that others may reach: the first that is not loopback or link-local.
std::string own_address(bool allow_ipv6);

}  // namespace podpool::net
