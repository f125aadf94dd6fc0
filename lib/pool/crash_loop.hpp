#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "base/backoff.hpp"

namespace podpool {

inline constexpr Duration longest_probe_pause = 30s;

/// Notices workers that keep ending soon after they start, and spaces out the probes.
class CrashLoop {
 public:
  /// Fewer early ends in a row than this may be chance, and are replaced at once.
  static constexpr int tolerance = 5;

  [[nodiscard]] bool tripped() const { return strikes_ >= tolerance; }
  [[nodiscard]] Instant next_probe() const { return next_probe_; }
  [[nodiscard]] const std::string& message() const { return message_; }

  void on_early_end(std::string message, Instant now, std::uint64_t random) {
    message_ = std::move(message);
    const bool probe_failed = std::exchange(probing_, false);
    if (++strikes_ == tolerance || probe_failed) next_probe_ = now + backoff_.next(random);
  }

  /// A probe that neither fails nor runs, say for want of a node, must not be the last.
  void on_probe_sent(Instant now) {
    probing_ = true;
    next_probe_ = now + longest_probe_pause;
  }

  /// An early end turned out to be the scheduler's own doing.
  void pardon_one() { strikes_ = std::max(0, strikes_ - 1); }

  void clear() { *this = CrashLoop(); }

 private:
  Backoff backoff_{500ms, longest_probe_pause};
  std::string message_;
  Instant next_probe_;
  int strikes_ = 0;
  bool probing_ = false;
};

}  // namespace podpool
