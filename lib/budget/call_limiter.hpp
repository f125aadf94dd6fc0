#pragma once

#include <algorithm>
#include <map>

#include "base/runtime.hpp"
#include "pool/owner.hpp"

namespace podpool {

/// Shares the daemon and the API server out between callers. What a caller makes them do is
/// reckoned in time, and a caller who has used more than has passed must wait.
template <class Caller>
class CallLimiter {
 public:
  /// After a quiet spell, this much goes with no wait.
  static constexpr Duration burst = 4s;
  static constexpr Duration longest_wait = 5s;

  explicit CallLimiter(const Runtime& runtime) : runtime_(runtime) {}

  /// How long a call that comes now must wait. Beyond `longest_wait`, it is to be refused.
  [[nodiscard]] Duration wait_for(const Caller& caller) const {
    const auto found = used_until_.find(caller);
    if (found == used_until_.end()) return {};
    return std::max(Duration(), found->second - burst - runtime_.now());
  }

  /// The cost raises the caller's wait to no more than `most`.
  void charge(const Caller& caller, Duration cost, Duration most = 1h) {
    const Instant now = runtime_.now();
    if (now >= sweep_at_) {
      std::erase_if(used_until_, [&](const auto& entry) { return entry.second <= now; });
      sweep_at_ = now + 1min;
    }
    Instant& until = used_until_.try_emplace(caller, now).first->second;
    until = std::max(until, std::min(std::max(until, now) + cost, now + burst + most));
  }

 private:
  const Runtime& runtime_;
  std::map<Caller, Instant> used_until_;
  Instant sweep_at_;
};

/// A read-only token is passed around, and must not use up the share of the pool's scheduler.
struct LimitedCaller {
  Owner owner;
  bool read_only = false;

  auto operator<=>(const LimitedCaller&) const = default;
};

namespace call_cost {

inline constexpr Duration light_call = 2ms;
inline constexpr Duration heavy_call = 10ms;
inline constexpr Duration pod_write = 10ms;
/// Pods and the pool's own writes go on whatever its caller does, who must not be locked out by
/// them.
inline constexpr Duration longest_wait_for_pool = 1s;

/// Of reading a request, or writing an answer: 8 MiB a second.
inline Duration of_text(std::size_t bytes) {
  return Duration(1s) * static_cast<std::int64_t>(bytes) / (8 << 20);
}
/// Of storing a pool's state: 1 MiB a second, and 100 writes.
inline Duration of_state(std::size_t bytes) { return std::max<Duration>(10ms, 8 * of_text(bytes)); }

}  // namespace call_cost
}  // namespace podpool
