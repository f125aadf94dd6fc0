#include "io/async.hpp"

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <unordered_set>

namespace podpool {
namespace {

struct Cancellation {
  asio::cancellation_signal signal;
  bool requested = false;
  bool finished = false;
};

Async<> unless_cancelled(std::shared_ptr<Cancellation> cancellation, Async<> task) {
  if (!cancellation->requested) co_await std::move(task);
}

void rethrow_unless_aborted(const std::exception_ptr& failure) {
  try {
    if (failure) std::rethrow_exception(failure);
  } catch (const boost::system::system_error& error) {
    if (error.code() != asio::error::operation_aborted) throw;
  }
}

}  // namespace

struct TaskGroup::Running {
  std::unordered_set<std::shared_ptr<Cancellation>> tasks;
};

TaskGroup::TaskGroup(Executor executor)
    : executor_(std::move(executor)), running_(std::make_shared<Running>()) {}

// NOLINTNEXTLINE(bugprone-exception-escape): posting throws only for an empty executor.
TaskGroup::~TaskGroup() { cancel(); }

void TaskGroup::spawn(Async<> task) {
  const auto cancellation = std::make_shared<Cancellation>();
  running_->tasks.insert(cancellation);
  auto on_end = [running = running_, cancellation](const std::exception_ptr& failure) {
    cancellation->finished = true;
    running->tasks.erase(cancellation);
    rethrow_unless_aborted(failure);
  };
  // Posted, so that the task never runs inside its caller.
  asio::post(executor_, [executor = executor_, cancellation, task = std::move(task),
                         on_end = std::move(on_end)]() mutable {
    asio::co_spawn(executor, unless_cancelled(cancellation, std::move(task)),
                   asio::bind_cancellation_slot(cancellation->signal.slot(), std::move(on_end)));
  });
}

void TaskGroup::cancel() {
  for (const auto& task : running_->tasks) {
    if (std::exchange(task->requested, true)) continue;
    // Posted, because a task may be cancelling itself.
    asio::post(executor_, [task] {
      if (!task->finished) task->signal.emit(asio::cancellation_type::terminal);
    });
  }
}

std::size_t TaskGroup::size() const { return running_->tasks.size(); }

struct Condition::Waiter {
  Waiter(const Executor& executor, Instant deadline) : timer(executor, deadline) {}
  asio::steady_timer timer;
  bool notified = false;
};

void Condition::notify_all() {
  for (const auto& entry : std::exchange(waiters_, {})) {
    if (const auto waiter = entry.lock()) {
      waiter->notified = true;
      waiter->timer.cancel();
    }
  }
}

Async<bool> Condition::wait_until(Instant deadline) {
  const Executor executor = co_await asio::this_coro::executor;
  const auto waiter = std::make_shared<Waiter>(executor, deadline);
  std::erase_if(waiters_, [](const auto& entry) { return entry.expired(); });
  waiters_.push_back(waiter);
  co_await waiter->timer.async_wait(asio::as_tuple(asio::use_awaitable));
  const auto state = co_await asio::this_coro::cancellation_state;
  if (state.cancelled() != asio::cancellation_type::none) {
    throw boost::system::system_error(asio::error::operation_aborted);
  }
  co_return waiter->notified;
}

Async<> sleep_for(Duration pause) {
  Condition nothing;
  co_await nothing.wait_until(real_now() + pause);
}

Async<> poll_until(std::function<bool()> condition, Instant deadline) {
  while (!condition() && real_now() < deadline) co_await sleep_for(5ms);
}

Instant real_now() { return std::chrono::steady_clock::now(); }
WallTime real_wall_time() { return std::chrono::system_clock::now(); }

}  // namespace podpool
