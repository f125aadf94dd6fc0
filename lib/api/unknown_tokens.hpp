#pragma once

#include <string>

#include "api/routes.hpp"

namespace podpool::api {

/// Finds out whose a token is that the configuration does not have: a pool's key, or a token of
/// JupyterHub's. Only the leader can, and so it learns of a hub that is down.
class UnknownTokens {
 public:
  struct Refused {
    net::Response response;
    Duration delay{};  // For the answer.
  };
  using Verdict = Result<Grant, Refused>;

  UnknownTokens(const Executor& executor, Instance& instance, HubUsers& hub)
      : instance_(instance), hub_(hub), refreshes_(executor) {}

  /// `pool` is the one that the request is about, or empty.
  Async<Verdict> judge(std::string token, std::string pool, const net::Request* request);

 private:
  [[nodiscard]] std::optional<Verdict> judge_as_key(const std::string& token,
                                                    const std::string& pool) const;
  Async<> refresh_groups(std::string token);

  Instance& instance_;
  HubUsers& hub_;
  TaskGroup refreshes_;
};

}  // namespace podpool::api
