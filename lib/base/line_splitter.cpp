#include "base/line_splitter.hpp"

namespace podpool {

void LineSplitter::append(std::string_view chunk) {
  buffer_.erase(0, start_);
  start_ = 0;
  buffer_.append(chunk);
}

std::optional<LineSplitter::Line> LineSplitter::next() {
  const std::string_view unread = rest();
  const auto newline = unread.substr(0, max_line_bytes_ + 1).find('\n', searched_);
  searched_ = 0;
  if (newline != std::string_view::npos) {
    start_ += newline + 1;
    return Line{unread.substr(0, newline)};
  }
  if (unread.size() <= max_line_bytes_) {
    searched_ = unread.size();
    return std::nullopt;
  }
  const auto continues = [&](std::size_t at) {
    return (static_cast<unsigned char>(unread[at]) & 0xC0U) == 0x80U;
  };
  std::size_t end = max_line_bytes_;
  while (end > 1 && max_line_bytes_ - end < 3 && continues(end)) --end;
  start_ += end;
  return Line{unread.substr(0, end), true};
}

}  // namespace podpool
