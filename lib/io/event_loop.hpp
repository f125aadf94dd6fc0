#pragma once

#include <functional>
#include <initializer_list>
#include <memory>

#include "base/runtime.hpp"
#include "io/async.hpp"

namespace podpool {

/// The one Asio loop, and the real Runtime. It must outlive everything that uses it.
class EventLoop final : public Runtime {
 public:
  EventLoop();
  ~EventLoop() override;

  [[nodiscard]] Executor executor() const;

  /// Runs the loop until `main` returns, and gives its result.
  int run(Async<int> main);

  /// Calls `handler` from the loop on each of these signals. A later call replaces it.
  /// Once the loop has ended, they do nothing.
  void on_signals(std::initializer_list<int> signals, std::function<void(int)> handler);

  /// Runs blocking `work` on a helper thread, in order, and then `done` on the loop.
  void offload(std::function<void()> work, std::function<void()> done);

  [[nodiscard]] Instant now() const override;
  [[nodiscard]] WallTime wall_time() const override;
  std::uint64_t random() override;
  std::unique_ptr<Alarm> make_alarm(std::function<void()> on_ring) override;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace podpool
