#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "ports/lease_store.hpp"

namespace podpool {

/// Where a replica stands, as far as one request is concerned.
struct Leadership {
  enum class Role : std::uint8_t {
    leader,
    lapsed_leader,    // It refuses changes, but its status is what says why.
    starting_leader,  // What the request is about has yet to hear from the cluster.
    standby,
    stopping,
  };

  Role role = Role::standby;
  const LeaderAddress* other_leader = nullptr;  // Only while its lease runs.
};

/// Decides what becomes of one request that only the leader can answer. It does no I/O.
class Routing {
 public:
  /// A clean handover takes about a second, and callers need not notice it.
  static constexpr Duration patience = 5s;
  /// How often `next` should be asked.
  static constexpr Duration interval = 50ms;

  enum class Effect : std::uint8_t { none, repeatable, once };
  enum class Origin : std::uint8_t { caller, standby };
  enum class Demand : std::uint8_t { awaited, given_up };
  enum class Delivery : std::uint8_t { not_sent, in_doubt };

  /// Every step but `await_leader` ends any attempt at forwarding that is under way.
  enum class Step : std::uint8_t { answer_here, forward, await_leader, wait, refuse };

  Routing(Effect effect, Origin origin, Instant now)
      : effect_(effect),
        origin_(origin),
        deadline_(now + patience),
        last_deadline_(now + 6 * patience) {}

  Step next(const Leadership& leadership, Demand demand, Instant now);
  void on_forward_failed(Delivery delivery, const std::string& cause, Instant now);

  /// Why it refused. Empty if the replica's own role is the reason.
  [[nodiscard]] const std::string& cause() const { return cause_; }

 private:
  void end_attempt(Delivery delivery, std::string cause);

  Effect effect_;
  Origin origin_;
  Instant deadline_;
  Instant last_deadline_;  // However often the leader changes.
  Instant retry_at_;
  Delivery delivery_ = Delivery::not_sent;
  std::optional<std::string> forwarding_to_;
  std::string cause_;
};

/// A caller that stays connected to a replica that cannot serve it would never find one that can.
bool keeps_connection(Leadership::Role role, int status);

}  // namespace podpool
