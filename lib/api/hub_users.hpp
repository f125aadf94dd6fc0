#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "base/fair_queue.hpp"
#include "base/result.hpp"
#include "budget/call_limiter.hpp"
#include "crypto/crypto.hpp"
#include "net/http_client.hpp"

namespace podpool::api {

/// Asks JupyterHub whose a token is, and remembers the answer for a short while.
class HubUsers {
 public:
  /// The user, nothing if the token is no user's, or why the hub could not say.
  using Answer = Result<std::optional<User>>;

  explicit HubUsers(Runtime& runtime) : turns_(runtime, turn_limits), refusals_(runtime) {}

  /// With no URL there is no hub.
  void configure(const std::string& url);

  [[nodiscard]] bool could_know(std::string_view token) const;
  /// `peer` is where the request came from. The hub is not asked for a caller who has `given_up`.
  Async<Answer> user_of(std::string token, std::string peer, std::function<bool()> given_up);
  /// The token by which this user was last known, if what the hub said of it is old. Calls with a
  /// pool's key would otherwise never show that the user's groups have changed.
  [[nodiscard]] std::optional<std::string> token_to_refresh(const std::string& user) const;
  /// Notes that a token got its caller nowhere. Returns how long to keep that from the caller, so
  /// that one who tries many cannot take the hub from the rest.
  Duration on_refused(const std::string& peer);

 private:
  // A hub serves one request at a time, and must not be flooded through us.
  static constexpr FairQueue::Limits turn_limits{.slots = 8, .reserved = 4};

  struct Question {
    std::string last_user;  // Whose the token was when it was last anyone's.
    std::optional<Answer> answer;
    Instant good_until = never;
    Condition answered;
  };
  /// A reload may replace it while a question is open.
  struct Hub {
    std::shared_ptr<net::HttpClient> client;
    std::map<Digest, std::shared_ptr<Question>> questions;
    std::map<std::string, std::string> tokens;  // By user.
    bool is_failing = false;

    void make_room();
  };

  Async<Answer> ask(std::shared_ptr<Hub> hub, std::string token, std::string flow,
                    std::function<bool()> given_up);

  std::string url_;
  std::shared_ptr<Hub> hub_;
  FairQueue turns_;
  CallLimiter<std::string> refusals_;  // By peer.
};

}  // namespace podpool::api
