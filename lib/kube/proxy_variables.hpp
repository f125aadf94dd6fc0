#pragma once

#include <optional>

#include "base/result.hpp"
#include "base/system.hpp"
#include "net/url.hpp"

namespace podpool::kube {

/// A proxy's URL. Only `http://` proxies are supported.
Result<net::Url> parse_proxy(std::string_view text);

/// The proxy that HTTPS_PROXY, HTTP_PROXY and NO_PROXY choose for a server. Loopback gets none.
Result<std::optional<net::Url>> proxy_from_variables(const net::Url& server,
                                                     const Environment& environment);

}  // namespace podpool::kube
