#pragma once

#include <functional>
#include <optional>

#include "control/ledger.hpp"
#include "control/pool_context.hpp"
#include "pods/pool_spec.hpp"
#include "pool/refusal.hpp"
#include "pool/silence.hpp"

namespace podpool {

/// The life of a pool that was made from a profile: it claims its name, is kept by calls, and at
/// its end gives up its pods, and last of all its record.
class UserPool {
 public:
  enum class Stage : std::uint8_t {
    recalled,  // A list had its record, which is yet to be loaded.
    claiming,  // Nothing is known to be stored, so nobody is shown the pool.
    held,
    erasing,
    over,
  };
  enum class Claim : std::uint8_t { made, existed };

  struct Parts {
    PoolContext& context;
    const PoolSpec& spec;
    const PoolState& state;
    Ledger& ledger;
    StateStore& store;
    std::function<void()> wake;
  };

  explicit UserPool(Parts parts);
  UserPool(const UserPool&) = delete;
  UserPool& operator=(const UserPool&) = delete;
  ~UserPool();

  /// For a pool that no list has shown, before its first claim.
  void begin() { stage_ = Stage::claiming; }
  /// Stores the pool's origin, and then its secrets. It may be repeated.
  void claim(Secrets secrets, std::function<void(Result<Claim, Refusal>)> reply);
  /// Stores that the pool is to be deleted.
  void end(std::function<void(std::optional<Refusal>)> reply);
  /// The time until it expires starts anew.
  void renew() { silence_ = Silence(parts_.context.runtime.now()); }

  /// Takes the next step, if one is due. Returns when to ask again.
  Instant advance(bool cluster_is_away);

  [[nodiscard]] Stage stage() const { return stage_; }
  /// The name has state or pods that are not this pool's.
  [[nodiscard]] bool name_is_taken() const;
  [[nodiscard]] bool is_stored() const;

 private:
  using ClaimReply = std::function<void(Result<Claim, Refusal>)>;

  void settle_claim(std::uint64_t number, Result<Claim, Refusal> outcome);
  Instant expire(Instant now, bool cluster_is_away);
  Instant erase(Instant now);
  [[nodiscard]] bool may_write() const { return !parts_.context.lack_of_authority(); }

  Parts parts_;
  Stage stage_ = Stage::recalled;
  std::map<std::uint64_t, ClaimReply> claims_;  // Those that are open.
  std::uint64_t claims_taken_ = 0;
  Silence silence_;
  Instant retry_at_;  // `never` while an expiry is being stored.
  Backoff backoff_{250ms, 30s};
};

Refusal name_taken(std::string_view pool);

}  // namespace podpool
