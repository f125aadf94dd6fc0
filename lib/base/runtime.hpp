#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "base/time.hpp"

namespace podpool {

/// Calls its function from the event loop, once per setting, and never after it is destroyed.
class Alarm {
 public:
  virtual ~Alarm() = default;

  /// Rings no later than `when`. It may ring sooner, so the function must check what is due.
  virtual void ring_by(Instant when) = 0;
};

/// Time and chance: real in the daemon, simulated in tests.
class Runtime {
 public:
  virtual ~Runtime() = default;

  [[nodiscard]] virtual Instant now() const = 0;
  [[nodiscard]] virtual WallTime wall_time() const = 0;
  virtual std::uint64_t random() = 0;
  virtual std::unique_ptr<Alarm> make_alarm(std::function<void()> on_ring) = 0;
};

}  // namespace podpool
