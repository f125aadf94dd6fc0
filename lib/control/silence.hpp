#pragma once

#include <functional>
#include <memory>

#include "base/runtime.hpp"

/// The TTL, the hold, a block's lease and a pool's expiry all end when a caller has been silent for
/// too long. During an outage a caller may be calling and not getting through, so after one they
/// all start anew.
namespace podpool {

/// Notices that this process was suspended or starved.
class StallDetector {
 public:
  explicit StallDetector(Runtime& runtime);

  /// When the last stall ended.
  Instant last_stall();

 private:
  void tick();

  Runtime& runtime_;
  Instant last_tick_;
  Instant last_stall_;
  std::unique_ptr<Alarm> alarm_;
};

/// The times at which one pool could not hear its callers, or could not act for them.
class Outages {
 public:
  Outages(Runtime& runtime, StallDetector& stalls, std::function<bool()> is_under_way);

  /// There was one until now.
  void note() { noted_at_ = now(); }
  /// When the last one ended: now, while it lasts.
  [[nodiscard]] Instant last() const;
  [[nodiscard]] Instant now() const { return runtime_.now(); }

 private:
  Runtime& runtime_;
  StallDetector& stalls_;
  std::function<bool()> is_under_way_;
  Instant noted_at_;
};

class SilenceTimer {
 public:
  explicit SilenceTimer(const Outages& outages) : outages_(outages), heard_at_(outages.now()) {}

  /// The caller was heard from.
  void renew() { heard_at_ = outages_.now(); }

  [[nodiscard]] Instant silent_since() const { return std::max(heard_at_, outages_.last()); }
  [[nodiscard]] Duration silence() const;
  /// A change that follows from this must ask again when its turn to be stored comes.
  [[nodiscard]] bool has_run_out(Duration limit) const { return silence() >= limit; }

 private:
  const Outages& outages_;
  Instant heard_at_;
};

}  // namespace podpool
