#include "runs/pod_shell.hpp"

namespace podpool::runs {
namespace {

using kube::ExecEnd;
using kube::ExecEvent;

// The stream from a node that has died stays open and silent.
constexpr Duration loss_check_interval = 1s;
// The kubelet looks at its containers once a second.
constexpr Duration loss_report_delay = 2s;
// A stream that stays open this long after its shell has ended is held by a child.
constexpr Duration close_patience = 2s;
// What a command exits with when its container ends under it.
constexpr int killed_exit_code = 137;

Attempt exited_with(int code) {
  return {.outcome = code == 0 ? TaskOutcome::succeeded : TaskOutcome::failed, .exit_code = code};
}

Attempt from_end(const ExecEnd& end) {
  if (end.kind == ExecEnd::Kind::not_started) return {.reason = "cannot exec: " + end.message};
  if (end.kind == ExecEnd::Kind::unknown)
    return {.outcome = TaskOutcome::unknown, .reason = end.message};
  return exited_with(end.exit_code);
}

InputIsFor user_of_input(const ShellCall& call) {
  return call.input ? InputIsFor::script : InputIsFor::shell;
}

class Follower {
 public:
  Follower(const RunPods& pods, const RunPod& pod, ShellCall call, kube::Exec exec)
      : pods_(pods),
        pod_(pod),
        call_(std::move(call)),
        exec_(std::move(exec)),
        out_(pods.mark_id()),
        err_(pods.mark_id()) {}

  Async<Attempt> follow() {
    Instant deadline = call_.timeout ? real_now() + *call_.timeout : never;
    for (bool shell_ended = false; real_now() < deadline;) {
      if (call_.input) {
        auto fed = co_await feed();
        if (!fed) co_return Attempt{.outcome = TaskOutcome::failed, .reason = fed.error().message};
      }
      const Instant patience = call_.input ? real_now() : real_now() + loss_check_interval;
      const ExecEvent event = co_await exec_.read(std::min(deadline, patience));
      if (event.kind == ExecEvent::Kind::ended) co_return at_end();
      const bool wrote = pass_on(event);
      if (marked_code() && !std::exchange(shell_ended, true)) {
        if (input_is_for_ == InputIsFor::shell) co_await exec_.write(marks_arrived);
        deadline = real_now() + close_patience;
      }
      if (event.kind == ExecEvent::Kind::quiet) {
        auto loss = pods_.loss(pod_);
        if (loss && !shell_ended)
          co_return Attempt{.outcome = TaskOutcome::lost, .reason = std::move(*loss)};
      } else if (wrote && call_.wait_for_room) {
        // Only a task that writes waits for the reader: a silent one must go on being pinged.
        co_await call_.wait_for_room(deadline);
      }
    }
    const auto code = marked_code();
    co_return code ? exited_with(*code) : Attempt{.outcome = TaskOutcome::timeout};
  }

  void flush() const {
    call_.out(out_.rest());
    call_.err(err_.rest());
  }

  [[nodiscard]] bool has_exited() const { return exec_.end().kind == ExecEnd::Kind::exited; }

 private:
  /// Whether the event held any of the script's own output.
  bool pass_on(const ExecEvent& event) {
    if (event.kind == ExecEvent::Kind::quiet) return false;
    const bool is_out = event.kind == ExecEvent::Kind::out;
    const std::string output = (is_out ? out_ : err_).feed(event.bytes);
    (is_out ? call_.out : call_.err)(output);
    return !output.empty();
  }

  [[nodiscard]] std::optional<int> marked_code() const {
    return err_.exit_code() ? out_.exit_code() : std::nullopt;
  }

  [[nodiscard]] Attempt at_end() const {
    if (const auto code = marked_code()) return exited_with(*code);
    Attempt attempt = from_end(exec_.end());
    if (attempt.outcome != TaskOutcome::succeeded) return attempt;
    return {.outcome = TaskOutcome::unknown, .reason = "the end of its output was lost"};
  }

  Async<Result<void>> feed() {
    const Result<std::string> piece = call_.input();
    if (!piece) co_return piece.error();
    bool has_more = false;
    if (piece->empty()) {
      co_await exec_.close_input();
    } else {
      has_more = co_await exec_.write(*piece);
    }
    if (!has_more) call_.input = nullptr;
    co_return Result<void>();
  }

  const RunPods& pods_;
  const RunPod& pod_;
  ShellCall call_;
  InputIsFor input_is_for_ = user_of_input(call_);
  kube::Exec exec_;
  EndMark out_;
  EndMark err_;
};

}  // namespace

Async<Attempt> run_in_pod(std::shared_ptr<RunPods> pods, std::shared_ptr<RunPod> pod,
                          ShellCall call) {
  const bool was_busy = std::exchange(pod->busy, true);
  const auto input = call.input ? kube::ExecInput::gets_closed : kube::ExecInput::stays_open;
  auto command = marked_command(pods->shell(), pods->mark_id(), call.script, user_of_input(call));
  auto exec = co_await pods->exec(*pod, std::move(command), input);
  Attempt attempt;
  if (exec) {
    Follower follower(*pods, *pod, std::move(call), std::move(*exec));
    attempt = co_await follower.follow();
    follower.flush();
    if (follower.has_exited() && attempt.exit_code != killed_exit_code) pod->busy = was_busy;
  } else {
    attempt = from_end(exec.error());
  }
  if (attempt.outcome == TaskOutcome::not_run) pod->busy = was_busy;
  if (attempt.outcome == TaskOutcome::unknown || attempt.exit_code == killed_exit_code) {
    auto loss = co_await pods->await_loss(pod, loss_report_delay);
    if (loss) attempt = {.outcome = TaskOutcome::lost, .reason = std::move(*loss)};
  }
  co_return attempt;
}

}  // namespace podpool::runs
