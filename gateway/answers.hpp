#pragma once

#include <string>

#include "base/json.hpp"
#include "base/result.hpp"
#include "net/message.hpp"

namespace podpool::gateway {

/// Why a request or a connection is not served.
struct Failure {
  int status = 500;
  std::string_view reason;  // One of a few fixed words, for the metric.
  std::string message;      // For the caller.
  std::string ended;        // If a pool has ended, its `endReason` and the time of that.
  std::string ended_at;
};

template <class T>
using Outcome = Result<T, Failure>;
using Answer = Outcome<net::Response>;

net::Response json_answer(const Json& body, int status = 200);
net::Response text_answer(std::string body, std::string_view content_type);
/// Both Dask Gateway's client and podpool's find their words in it.
net::Response error_answer(int status, std::string_view message);

}  // namespace podpool::gateway
