#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace podpool::kube {

/// How a command ended.
struct ExecEnd {
  enum class Kind : std::uint8_t {
    exited,
    not_started,  // It certainly never ran, so trying elsewhere repeats nothing.
    unknown,      // It may have run, and may still be running.
  };
  Kind kind = Kind::unknown;
  int exit_code = 0;
  std::string message;
};

struct ExecEvent {
  enum class Kind : std::uint8_t { out, err, quiet, ended };
  Kind kind = Kind::quiet;
  std::string_view bytes;  // Valid until the next read.
};

/// Reads the channel protocol of exec, which versions 4 and 5 share. It does no I/O.
class ExecDecoder {
 public:
  /// The output in this piece of a WebSocket message, if there is any.
  std::optional<ExecEvent> feed(std::string_view piece, bool ends_message);

  /// The verdict, once the stream has closed for this cause. Without a status it is `unknown`.
  [[nodiscard]] ExecEnd end(std::string_view cause) const;

 private:
  std::optional<char> channel_;
  std::string status_;
  bool saw_output_ = false;
};

}  // namespace podpool::kube
