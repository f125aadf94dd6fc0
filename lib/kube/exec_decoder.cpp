#include "kube/exec_decoder.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/json.hpp"
#include "base/text.hpp"

namespace podpool::kube {
namespace {

constexpr char stdout_channel = 1;
constexpr char stderr_channel = 2;
constexpr char status_channel = 3;
// A status quotes the command, which may be 128 KiB long, and escapes it.
constexpr std::size_t max_status_bytes = 1U << 20U;
constexpr std::size_t max_failure_bytes = 512;

/// Version 5 upgrades before it reaches the node, so these refusals arrive as a status, and differ
/// from a link that broke in mid-command only in their text.
bool is_refusal(std::string_view message) {
  constexpr auto refusals = std::to_array<std::string_view>(
      {"unable to upgrade connection", "error dialing backend", "container not found",
       "container is in CONTAINER_EXITED", "failed to load task", "failed to create exec",
       "failed to start exec"});
  return std::ranges::any_of(refusals, [&](std::string_view refusal) {
    return message.find(refusal) != std::string_view::npos;
  });
}

}  // namespace

std::optional<ExecEvent> ExecDecoder::feed(std::string_view piece, bool ends_message) {
  if (!channel_ && !piece.empty()) {
    channel_ = piece.front();
    piece.remove_prefix(1);
  }
  const std::optional<char> channel = channel_;
  if (ends_message) channel_.reset();

  if (channel == status_channel) status_.append(piece.substr(0, max_status_bytes - status_.size()));
  if (piece.empty() || (channel != stdout_channel && channel != stderr_channel))
    return std::nullopt;
  saw_output_ = true;
  return ExecEvent{channel == stdout_channel ? ExecEvent::Kind::out : ExecEvent::Kind::err, piece};
}

ExecEnd ExecDecoder::end(std::string_view cause) const {
  const auto status = parse_json(status_);
  if (!status) return {.message = "no exit status came: " + std::string(cause)};
  if (text_at(*status, "/status") == "Success") return {.kind = ExecEnd::Kind::exited};

  for (const Json& detail : value_at(*status, "/details/causes")) {
    const auto code = parse_integer<int>(text_at(detail, "/message"));
    if (text_at(detail, "/reason") == "ExitCode" && code && *code != 0) {
      return {.kind = ExecEnd::Kind::exited, .exit_code = *code};
    }
  }
  const std::string message = text_at(*status, "/message");
  if (message.empty()) return {.message = "the status holds no exit code"};
  const bool refused = !saw_output_ && is_refusal(message);
  return {.kind = refused ? ExecEnd::Kind::not_started : ExecEnd::Kind::unknown,
          .message = shorten(message, max_failure_bytes)};
}

}  // namespace podpool::kube
