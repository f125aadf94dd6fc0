#include "io/event_loop.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <optional>
#include <random>

namespace podpool {
namespace {

class LoopAlarm final : public Alarm {
 public:
  LoopAlarm(asio::io_context& io, std::function<void()> on_ring)
      : timer_(io), state_(std::make_shared<State>(State{std::move(on_ring)})) {}

  void ring_by(Instant when) override {
    if (state_->posted || when >= state_->due) return;
    const std::weak_ptr<State> weak = state_;
    if (when <= real_now()) {
      // The common case skips the timer, which would cost two system calls.
      state_->posted = true;
      asio::post(timer_.get_executor(), [weak] {
        if (const auto state = weak.lock()) {
          state->posted = false;
          state->on_ring();
        }
      });
      return;
    }
    state_->due = when;
    timer_.expires_at(when);
    timer_.async_wait([weak](const boost::system::error_code& cancelled) {
      if (const auto state = weak.lock(); state && !cancelled) {
        state->due = never;
        state->on_ring();
      }
    });
  }

 private:
  struct State {
    std::function<void()> on_ring;
    Instant due = never;
    bool posted = false;
  };
  asio::steady_timer timer_;
  std::shared_ptr<State> state_;
};

std::mt19937_64 seeded_generator() {
  std::random_device device;
  std::seed_seq seed{device(), device(), device(), device()};
  return std::mt19937_64(seed);
}

/// Asio gives a signal its default action back with the last set that holds it. One that came
/// between the loop's end and the exit would then cost the exit status and the log's last lines.
void catch_until_exit(int number) {
  static auto* const never_run = new asio::io_context(1);
  static auto* const signals = new asio::signal_set(*never_run);
  signals->add(number);
}

}  // namespace

struct EventLoop::State {
  void await_signal() {
    signals.async_wait([this](const boost::system::error_code& cancelled, int number) {
      if (cancelled) return;
      await_signal();
      on_signal(number);
    });
  }

  asio::io_context io{1};
  asio::signal_set signals{io};
  std::function<void(int)> on_signal;
  std::optional<asio::thread_pool> helper;
  std::mt19937_64 generator = seeded_generator();
};

EventLoop::EventLoop() : state_(std::make_unique<State>()) {}

EventLoop::~EventLoop() {
  if (state_->helper) state_->helper->join();
}

Executor EventLoop::executor() const { return state_->io.get_executor(); }

int EventLoop::run(Async<int> main) {
  int status = 0;
  asio::co_spawn(state_->io, std::move(main), [&](const std::exception_ptr& failure, int result) {
    state_->io.stop();
    if (failure) std::rethrow_exception(failure);
    status = result;
  });
  state_->io.restart();
  state_->io.run();
  return status;
}

void EventLoop::on_signals(std::initializer_list<int> signals, std::function<void(int)> handler) {
  if (!std::exchange(state_->on_signal, std::move(handler))) state_->await_signal();
  for (const int number : signals) {
    state_->signals.add(number);
    catch_until_exit(number);
  }
}

void EventLoop::offload(std::function<void()> work, std::function<void()> done) {
  if (!state_->helper) state_->helper.emplace(1);
  asio::post(*state_->helper,
             [&io = state_->io, work = std::move(work), done = std::move(done)]() mutable {
               work();
               asio::post(io, std::move(done));
             });
}

Instant EventLoop::now() const { return real_now(); }
WallTime EventLoop::wall_time() const { return real_wall_time(); }
std::uint64_t EventLoop::random() { return state_->generator(); }

std::unique_ptr<Alarm> EventLoop::make_alarm(std::function<void()> on_ring) {
  return std::make_unique<LoopAlarm>(state_->io, std::move(on_ring));
}

}  // namespace podpool
