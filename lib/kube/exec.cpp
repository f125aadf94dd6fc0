#include "kube/exec.hpp"

#include <fmt/core.h>

#include "base/version.hpp"
#include "kube/calls.hpp"

namespace podpool::kube {
namespace {

constexpr std::string_view version_5 = "v5.channel.k8s.io";
constexpr std::string_view version_4 = "v4.channel.k8s.io";
constexpr char stdin_channel = 0;
constexpr char close_signal = '\xff';
// The API server ends a stream after four hours without a message. Pings do not count.
constexpr Duration idle_message_interval = 5s;

net::Request make_request(const ExecRequest& exec, const Session& session) {
  net::Request request{.target = pods.path(exec.namespace_name, exec.pod) + "/exec"};
  net::add_query(request.target, "container", exec.container);
  if (exec.input != ExecInput::none) net::add_query(request.target, "stdin", "true");
  net::add_query(request.target, "stdout", "true");
  net::add_query(request.target, "stderr", "true");
  for (const std::string& word : exec.command) net::add_query(request.target, "command", word);
  request.headers.add("User-Agent", fmt::format("podpool/{}", version()));
  request.headers.add("Sec-WebSocket-Protocol", fmt::format("{}, {}", version_5, version_4));
  if (!session.authorization.empty()) request.headers.add("Authorization", session.authorization);
  return request;
}

ExecEnd not_started(std::string message) {
  return {.kind = ExecEnd::Kind::not_started, .message = std::move(message)};
}

ExecEnd explain(const net::UpgradeError& error) {
  if (error.refusal) return not_started(ApiError::from_response(*error.refusal).message);
  if (!error.failure.sent) return not_started(error.failure.message);
  return {.message = error.failure.message};
}

}  // namespace

Async<Result<Exec, ExecEnd>> Exec::start(std::shared_ptr<Client> client, ExecRequest request) {
  for (bool repeated = false;; repeated = true) {
    const auto session = co_await client->session();
    if (!session) co_return not_started(session.error().message);
    auto socket = co_await net::WebSocket::open(session->http, make_request(request, *session),
                                                request.timeout);
    if (socket) {
      const std::string_view protocol = (*socket)->protocol();
      if (protocol == version_4 && request.input == ExecInput::gets_closed) {
        co_return ExecEnd{
            .message = "this cluster cannot end a command's input; that needs Kubernetes 1.30"};
      }
      if (protocol == version_5 || protocol == version_4) co_return Exec(std::move(*socket));
      co_return ExecEnd{.message = "the server chose an exec protocol that has no exit status"};
    }
    const net::UpgradeError error = socket.error();
    const bool stale = error.failure.in_tls || (error.refusal && error.refusal->status == 401);
    if (!stale || repeated) co_return explain(error);
    client->distrust(*session);
  }
}

Async<bool> Exec::write(std::string_view bytes) {
  active_at_ = real_now();
  return socket_->write(std::string(1, stdin_channel).append(bytes));
}

Async<bool> Exec::close_input() { return socket_->write({close_signal, stdin_channel}); }

Async<ExecEvent> Exec::read(Instant deadline) {
  using Kind = net::WebSocket::Piece::Kind;
  while (true) {
    const auto piece = co_await socket_->read(deadline);
    if (piece.kind == Kind::quiet) {
      if (real_now() - active_at_ >= idle_message_interval) {
        active_at_ = real_now();
        co_await socket_->write("");
      }
      co_return ExecEvent();
    }
    active_at_ = real_now();
    if (piece.kind == Kind::closed) {
      end_ = decoder_.end(piece.bytes);
      co_return ExecEvent{.kind = ExecEvent::Kind::ended};
    }
    if (const auto output = decoder_.feed(piece.bytes, piece.ends_message)) co_return *output;
  }
}

}  // namespace podpool::kube
