#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/hub_users.hpp"
#include "base/result.hpp"
#include "config/config.hpp"
#include "crypto/crypto.hpp"
#include "net/message.hpp"

namespace podpool::api {

/// What a caller may do.
struct Grant {
  std::optional<std::set<std::string, std::less<>>> pools;  // Unset: everything.
  bool read_only = false;
  std::string user;  // If set, it has the profiles and that user's pools alone.
  bool logs = true;
  std::string
      key_digest;  // If set, it is the key of the one pool in `pools`, whose owner is `user`.

  [[nodiscard]] bool is_unlimited() const { return !pools && user.empty(); }
};

/// Who a caller is, as far as can be told without asking anyone.
struct Identity {
  std::vector<Grant> grants;  // One for each entry that the token matches.
  std::string unknown_token;  // If there is none. It may be a pool's key, or one of JupyterHub's.
};

/// Whether a pool may be given this as its key.
bool is_valid_key(std::string_view text);

/// Checks tokens; or, where none are configured, that the caller is not a foreign web page.
class AccessControl {
 public:
  explicit AccessControl(Runtime& runtime) : hub_(runtime) {}

  /// Reads the token files. One that cannot be read admits nobody.
  void configure(const Config& config);

  /// Or the 401 or 403 to answer with.
  [[nodiscard]] Result<Identity, net::Response> identify(const net::Headers& headers) const;
  [[nodiscard]] HubUsers& hub() { return hub_; }

 private:
  struct Token {
    Digest digest;
    Grant grant;
  };

  [[nodiscard]] std::optional<net::Response> refuse_web_pages(const net::Headers& headers) const;
  [[nodiscard]] bool is_our_name(const std::string& host) const;

  std::vector<Token> tokens_;
  HubUsers hub_;
  std::vector<std::string> allowed_hosts_;
  bool needs_token_ = true;
  bool may_have_keys_ = false;
  bool loopback_only_ = true;
};

}  // namespace podpool::api
