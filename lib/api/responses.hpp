#pragma once

#include <string>
#include <string_view>

#include "base/time.hpp"
#include "net/message.hpp"
#include "pool/refusal.hpp"

namespace podpool::api {

net::Response json_response(std::string body, int status = 200);
net::Response text_response(std::string body, std::string_view content_type);

/// An RFC 9457 error.
net::Response problem(int status, std::string_view detail, Duration retry_after = 1s);
net::Response too_many_calls(Duration retry_after);
net::Response problem(const Refusal& refusal);

}  // namespace podpool::api
