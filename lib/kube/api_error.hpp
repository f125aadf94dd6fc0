#pragma once

#include <string>

#include "base/json.hpp"
#include "base/result.hpp"
#include "base/time.hpp"
#include "net/endpoint.hpp"
#include "net/message.hpp"
#include "pool/reasons.hpp"

namespace podpool::kube {

/// Our own `reason`, for an answer that makes no sense.
inline constexpr std::string_view unreadable_reason = "Unreadable";

/// A refusal by the API server, or the lack of an answer.
struct ApiError {
  int code = 0;        // The HTTP status; 0 if none came.
  std::string reason;  // Of the Status object, such as `AlreadyExists`.
  std::string message;
  Duration retry_after{};
  bool maybe_applied = false;  // A write may have taken effect, or may yet.
  bool withdrawn = false;      // It was never sent, at the caller's wish.

  static ApiError from_response(const net::Response& response);
  static ApiError from_status(const Json& status);
  static ApiError from_network(const net::NetError& error);

  /// What this means for a pool. The 403s differ only in their text.
  [[nodiscard]] Trouble trouble() const;
  [[nodiscard]] bool is_transient() const;
  /// Of a request for a log: its container has not started, or is between two runs. A kubelet
  /// answers 404 until it has heard of a pod that was bound to it.
  [[nodiscard]] bool has_no_log_yet(bool pod_is_pending) const;
};

template <class T>
using ApiResult = Result<T, ApiError>;

}  // namespace podpool::kube
