#include "kube/api_error.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.hpp"

namespace podpool::kube {
namespace {

constexpr std::size_t max_message_bytes = 1024;

/// Bounded, so that one wild header cannot stop a pool for good.
Duration retry_pause(std::int64_t seconds) {
  return 1s * std::clamp<std::int64_t>(seconds, 0, 300);
}

Reason reason_for(const ApiError& error) {
  const auto says = [&](std::string_view text) {
    return error.message.find(text) != std::string::npos;
  };
  if (says("exceeded quota") || says("status unknown for quota")) return Reason::quota_exceeded;
  if (says("failed quota") || says("violates PodSecurity") || says("denied the request")) {
    return Reason::invalid_template;
  }
  // Admission says 403 too: a LimitRange, OpenShift's constraints, a class that does not exist.
  if (says("pods \"") && says("\" is forbidden: ") && !says(": User ") &&
      !says("being terminated")) {
    return Reason::invalid_template;
  }
  switch (error.code) {
    case 400:
    case 413:
    case 422:
      return Reason::invalid_template;
    case 401:
    case 403:
    case 404:
      return Reason::forbidden;
    case 409:
    case 429:
      return Reason::throttled;
    default:
      return Reason::api_unavailable;
  }
}

}  // namespace

ApiError ApiError::from_status(const Json& status) {
  return {.code = static_cast<int>(integer_at(status, "/code")),
          .reason = text_at(status, "/reason"),
          .message = shorten(text_at(status, "/message"), max_message_bytes),
          .retry_after = retry_pause(integer_at(status, "/details/retryAfterSeconds"))};
}

ApiError ApiError::from_response(const net::Response& response) {
  ApiError error;
  if (const auto status = parse_json(response.body)) error = from_status(*status);
  error.code = response.status;
  error.maybe_applied = response.status >= 500 || response.status == 408;
  if (error.message.empty() || error.code == 401) {
    const std::string text(
        trim(error.code == 401 ? "the credentials were refused" : response.body));
    error.message = fmt::format("{} {}{}{}", error.code, net::status_phrase(error.code),
                                text.empty() ? "" : ": ", shorten(text, max_message_bytes));
  }
  const auto header = parse_integer<std::int64_t>(response.headers.get("Retry-After"));
  error.retry_after = std::max(error.retry_after, retry_pause(header.value_or(0)));
  return error;
}

ApiError ApiError::from_network(const net::NetError& error) {
  return {.message = error.message, .maybe_applied = error.sent, .withdrawn = error.withdrawn};
}

Trouble ApiError::trouble() const { return {reason_for(*this), message, retry_after}; }

bool ApiError::has_no_log_yet(bool pod_is_pending) const {
  if (code == 404) return pod_is_pending;
  const auto says = [&](std::string_view text) { return message.find(text) != std::string::npos; };
  return code == 400 &&
         (says("is waiting to start") || says("is not available") || says("is terminated"));
}

bool ApiError::is_transient() const { return podpool::is_transient(reason_for(*this)); }

}  // namespace podpool::kube
