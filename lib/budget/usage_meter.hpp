#pragma once

#include <map>

#include "base/runtime.hpp"
#include "budget/usage.hpp"
#include "pool/resources.hpp"

namespace podpool {

/// Turns what pods request into what their owners have used. Its work grows with the changes and
/// the owners, and not with the pods.
class UsageMeter {
 public:
  /// While nothing can be stored, no more days than these wait in memory.
  static constexpr std::size_t most_days = 7;

  /// One pool's part, which ends with it.
  class Account {
   public:
    Account(UsageMeter& meter, UsageKey key) : meter_(meter), key_(std::move(key)) {}
    Account(const Account&) = delete;
    Account& operator=(const Account&) = delete;
    ~Account() { set({}); }

    /// What its pods request from now on.
    void set(const Resources& requested) {
      if (requested != requested_) meter_.change(key_, requested - requested_);
      requested_ = requested;
    }

   private:
    UsageMeter& meter_;
    UsageKey key_;
    Resources requested_;
  };

  explicit UsageMeter(const Runtime& runtime) : runtime_(runtime) {}

  /// All that was used between the last `take` and now.
  const UsageByDay& read();
  UsageByDay take();

 private:
  struct Rate {
    Resources requested;
    Instant since;
  };

  void change(const UsageKey& key, const Resources& difference);
  void settle(const UsageKey& key, Rate& rate);

  const Runtime& runtime_;
  std::map<UsageKey, Rate> rates_;  // Of those who have pods.
  UsageByDay used_;
};

}  // namespace podpool
