#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/line_splitter.hpp"
#include "base/time.hpp"

namespace podpool::kube {

/// Reads a container's log over several requests, and gives each line once. A log can be resumed
/// only from a whole second, so lines are asked for with timestamps, and those already seen are
/// dropped. It does no I/O.
class LogCursor {
 public:
  /// Begins a response. Gives its `sinceTime`, which is empty until a line has been seen.
  std::string resume();

  void append(std::string_view chunk);

  /// The response ended in good order, so a last line without a newline is complete.
  void finish();

  /// The next new line, without its timestamp. Valid until the next call.
  std::optional<std::string_view> next();

 private:
  static constexpr std::size_t max_line_bytes = 256U << 10U;

  /// The newest timestamp, and how many lines bear it.
  struct Mark {
    WallTime time;
    int lines = 0;
  };

  bool is_new(WallTime time);

  LineSplitter lines_{max_line_bytes};
  Mark seen_;
  Mark replay_;  // What remains to be dropped from this response.
  bool in_long_line_ = false;
  bool dropping_ = false;
};

}  // namespace podpool::kube
