#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "kube/client.hpp"
#include "kube/exec_decoder.hpp"
#include "net/websocket.hpp"

namespace podpool::kube {

/// Whether a command has a standard input, and whether that is to be closed under it.
enum class ExecInput : std::uint8_t { none, stays_open, gets_closed };

struct ExecRequest {
  std::string namespace_name;
  std::string pod;
  std::string container;
  std::vector<std::string> command;
  ExecInput input = ExecInput::none;
  Duration timeout = 30s;  // For the command to start.
};

/// A command in a container. Dropping this does not stop the command.
class Exec {
 public:
  /// The error says whether the command may have started all the same.
  static Async<Result<Exec, ExecEnd>> start(std::shared_ptr<Client> client, ExecRequest request);

  /// The next output, or `quiet` at the deadline. Nothing follows `ended`.
  Async<ExecEvent> read(Instant deadline);

  /// For a command that has input. If these fail, `read` soon says why.
  Async<bool> write(std::string_view bytes);
  Async<bool> close_input();

  /// Meaningful after `ended`.
  [[nodiscard]] const ExecEnd& end() const { return end_; }

 private:
  explicit Exec(std::unique_ptr<net::WebSocket> socket) : socket_(std::move(socket)) {}

  std::unique_ptr<net::WebSocket> socket_;
  ExecDecoder decoder_;
  ExecEnd end_;
  Instant active_at_ = real_now();
};

}  // namespace podpool::kube
