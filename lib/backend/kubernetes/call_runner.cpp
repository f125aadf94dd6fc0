#include "backend/kubernetes/call_runner.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "io/pending.hpp"

namespace podpool {
namespace {

// A node that is gone does not answer, and other calls are waiting for the turn.
constexpr Duration exec_timeout = 5s;

Async<Result<int>> run_to_end(std::shared_ptr<kube::Client> client, kube::ExecRequest request,
                              [[maybe_unused]] FairQueue::Turn turn) {
  const Instant deadline = real_now() + request.timeout;
  auto exec = co_await kube::Exec::start(std::move(client), std::move(request));
  if (!exec) co_return Error{exec.error().message};
  for (auto kind = kube::ExecEvent::Kind::out; kind != kube::ExecEvent::Kind::ended;) {
    const kube::ExecEvent event = co_await exec->read(deadline);
    kind = event.kind;
    if (kind != kube::ExecEvent::Kind::ended && real_now() >= deadline)
      co_return Error{"the command did not end"};
  }
  const kube::ExecEnd& end = exec->end();
  if (end.kind != kube::ExecEnd::Kind::exited) co_return Error{end.message};
  co_return end.exit_code;
}

WriteResult write_result_of(const Result<int>& exit_code) {
  if (exit_code && *exit_code == 0) return {};
  std::string why = exit_code ? fmt::format("exit code {}", *exit_code) : exit_code.error().message;
  return {.outcome = WriteOutcome::refused, .trouble = {.message = std::move(why)}};
}

}  // namespace

void CallRunner::start(kube::Call call, std::function<void(const Reply&)> done) {
  call.permit = lifetime_.guard([permit = std::move(call.permit)] { return !permit || permit(); });
  call.lane = lane_;
  call.flow = flow_;
  const auto waiting = std::make_shared<kube::Call>(std::move(call));
  const auto send = [this, waiting, done = std::move(done)](FairQueue::Turn turn) {
    waiting->turn = std::move(turn);
    tasks_.spawn(deliver(client_->send(std::move(*waiting)), lifetime_.guard(done)));
  };
  client_->wait_for_turn(*waiting, lifetime_.guard(send));
}

void CallRunner::exec(kube::ExecRequest request, Permit permit, OnWritten done) {
  request.timeout = exec_timeout;
  const auto run = [this, request = std::move(request), permit = std::move(permit),
                    done = std::move(done)](FairQueue::Turn turn) {
    if (!turn || !permit()) return done({WriteOutcome::withdrawn});
    const auto report = [done](const Result<int>& code) { done(write_result_of(code)); };
    tasks_.spawn(deliver(run_to_end(client_, request, std::move(turn)), lifetime_.guard(report)));
  };
  client_->wait_for_turn({.lane = lane_, .flow = flow_}, lifetime_.guard(run));
}

void CallRunner::exec_at_once(kube::ExecRequest request, std::function<void(Result<int>)> done) {
  tasks_.spawn(
      deliver(run_to_end(client_, std::move(request), nullptr), lifetime_.guard(std::move(done))));
}

std::string flow_of(const PoolSpec& spec) {
  const Owner owner = owner_of(spec);
  return owner.kind == Owner::Kind::user ? "user " + owner.name : spec.pool_name();
}

WriteResult failed_write(const kube::ApiError& error) {
  WriteOutcome outcome = error.maybe_applied ? WriteOutcome::uncertain : WriteOutcome::refused;
  if (error.withdrawn) outcome = WriteOutcome::withdrawn;
  return {.outcome = outcome, .trouble = error.trouble()};
}

WriteResult save_result(const CallRunner::Reply& reply, bool was_update) {
  if (!reply) {
    WriteResult result = failed_write(reply.error());
    const int code = reply.error().code;
    if (code == 409 || (code == 404 && was_update)) result.outcome = WriteOutcome::conflict;
    return result;
  }
  const auto object = parse_json(*reply);
  std::string version = object ? text_at(*object, "/metadata/resourceVersion") : "";
  if (!version.empty()) return {.id = std::move(version)};
  return failed_write({.message = "the API server's answer has no version", .maybe_applied = true});
}

}  // namespace podpool
