#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "control/pool_controller.hpp"

namespace podpool {

/// The life of a pool that was made from a profile: it claims its name, is kept by calls, and at
/// its end gives up its pods, and last of all its record. The controller beside it runs the pods.
class UserPool {
 public:
  enum class Claim : std::uint8_t { made, existed };

  /// `pool` must outlive it. `on_ended` is also called if the pool never began.
  UserPool(PoolContext& context, PoolController& pool, std::function<void()> on_ended);
  UserPool(const UserPool&) = delete;
  UserPool& operator=(const UserPool&) = delete;
  ~UserPool();

  /// Stores the pool's origin, and then its secrets. It may be repeated.
  void claim(Secrets secrets, OnAnswer<Claim> reply);
  /// Stores that the pool is to be deleted.
  void end(EndReason reason, std::function<void(std::optional<Refusal>)> reply);
  /// The time until it expires starts anew.
  void renew() { expiry_timer_.renew(); }

 private:
  enum class SecretsAre : std::uint8_t { absent, in_doubt, stored };

  void store_secrets(std::uint64_t number, const Secrets& secrets, Claim outcome);
  void withdraw(std::uint64_t number, const Refusal& refusal);
  void answer_withdrawn();
  void settle_claim(std::uint64_t number, Result<Claim, Refusal> outcome);
  void advance();
  [[nodiscard]] std::optional<Ending> reason_to_end() const;
  [[nodiscard]] bool is_kept_by_scheduler() const;
  [[nodiscard]] Duration longest_silence() const;
  bool begin_ending(Intent& intent, Ending ending) const;
  /// These return when to look again.
  Instant keep_up();
  void store(std::function<bool(Intent&)> change);
  Instant erase(Instant now);
  void on_erase_failed(const WriteResult& result);
  void finish();
  void wake() { alarm_->ring_by(context_.runtime.now()); }
  [[nodiscard]] bool may_write() const { return !context_.lack_of_authority(); }

  PoolContext& context_;
  PoolController& pool_;
  std::function<void()> on_ended_;
  std::map<std::uint64_t, OnAnswer<Claim>> claims_;  // Those that are open.
  std::uint64_t claims_taken_ = 0;
  std::vector<std::function<void()>> withdrawn_;  // Refusals that wait for the name to be free.
  Instant answer_withdrawn_by_ = never;
  SecretsAre secrets_;
  SilenceTimer expiry_timer_;
  bool had_demand_ = false;  // When it last looked.
  Instant retry_at_;         // `never` while a step is under way.
  Backoff backoff_{250ms, 30s};
  std::unique_ptr<Alarm> alarm_;
};

Refusal name_taken(std::string_view pool);

}  // namespace podpool
