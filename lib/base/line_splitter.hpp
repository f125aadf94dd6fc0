#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace podpool {

/// Turns chunks of a stream into lines, holding no more than one line and one chunk.
class LineSplitter {
 public:
  struct Line {
    std::string_view text;  // Without the newline. Valid until the next call.
    bool cut = false;       // It reached the limit; the rest follows as further lines.
  };

  explicit LineSplitter(std::size_t max_line_bytes) : max_line_bytes_(max_line_bytes) {}

  void append(std::string_view chunk);

  /// The next complete line. An overlong one is cut between UTF-8 characters.
  std::optional<Line> next();

  /// What follows the last newline, for when the stream has ended.
  [[nodiscard]] std::string_view rest() const { return std::string_view(buffer_).substr(start_); }

 private:
  std::size_t max_line_bytes_;
  std::string buffer_;
  std::size_t start_ = 0;
  std::size_t searched_ = 0;  // Bytes of `rest()` known to hold no newline.
};

}  // namespace podpool
