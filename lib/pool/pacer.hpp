#pragma once

#include <cstdint>
#include <optional>

#include "base/backoff.hpp"
#include "pool/write_result.hpp"

namespace podpool {

/// How many writes of one kind may be in flight. The window starts small and grows with each
/// success. After a failure there is a pause, and then one probe at a time until one succeeds.
class Pacer {
 public:
  static constexpr int first_window = 4;
  static constexpr int max_window = 32;

  /// Tells the probe from the writes that were already on their way when the trouble began.
  using Ticket = std::uint64_t;

  explicit Pacer(Duration longest_pause) : backoff_(250ms, longest_pause) {}

  [[nodiscard]] int room(Instant now) const;
  [[nodiscard]] int in_flight() const { return in_flight_; }
  [[nodiscard]] const std::optional<Trouble>& trouble() const { return trouble_; }
  [[nodiscard]] Instant resume_at() const { return resume_at_; }

  Ticket on_sent(Instant now);
  void on_reply(Ticket ticket, const WriteResult& result, Instant now, std::uint64_t random);

  /// The cause may be gone: probe by this time, unless the server asked for longer.
  void probe_by(Instant when);

  /// The trouble was with work that is no longer wanted.
  void forget_trouble();

 private:
  [[nodiscard]] int window(Instant now) const;

  Backoff backoff_;
  std::optional<Trouble> trouble_;
  Instant resume_at_;
  Instant not_before_;  // From Retry-After.
  Instant last_reply_;
  Ticket era_ = 0;
  int window_ = first_window;
  int in_flight_ = 0;
};

}  // namespace podpool
