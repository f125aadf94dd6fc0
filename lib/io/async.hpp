#pragma once

#include <utility>  // Before Asio: its awaitable.hpp forgets this header.
//
#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/awaitable.hpp>
#include <functional>
#include <memory>
#include <vector>

#include "base/time.hpp"

namespace podpool {

namespace asio = boost::asio;
using Executor = asio::any_io_executor;

template <class T = void>
using Async = asio::awaitable<T>;

/// Owns running coroutines, and cancels them when it is destroyed. A cancelled coroutine unwinds
/// at its next `co_await`, which may be after its owner is gone: it must hold what it uses.
/// Any other exception leaves through the event loop's `run`.
class TaskGroup {
 public:
  explicit TaskGroup(Executor executor);
  TaskGroup(const TaskGroup&) = delete;
  TaskGroup& operator=(const TaskGroup&) = delete;
  ~TaskGroup();

  void spawn(Async<> task);
  void cancel();
  [[nodiscard]] std::size_t size() const;

 private:
  struct Running;
  Executor executor_;
  std::shared_ptr<Running> running_;
};

/// Lets coroutines wait for something that other code on the same loop brings about.
class Condition {
 public:
  void notify_all();

  /// False if the deadline came first.
  Async<bool> wait_until(Instant deadline);

 private:
  struct Waiter;
  std::vector<std::weak_ptr<Waiter>> waiters_;
};

Async<> sleep_for(Duration pause);

/// For the rare waits, such as those of a shutdown, that no callback ends.
Async<> poll_until(std::function<bool()> condition, Instant deadline);

/// The real monotonic clock, for the deadlines of real I/O. Decisions use a `Runtime`.
Instant real_now();
WallTime real_wall_time();

}  // namespace podpool
