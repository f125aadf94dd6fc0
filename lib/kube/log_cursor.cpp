#include "kube/log_cursor.hpp"

#include <utility>

namespace podpool::kube {

std::string LogCursor::resume() {
  lines_ = LineSplitter(max_line_bytes);
  in_long_line_ = false;
  replay_ = seen_;
  return seen_.lines == 0 ? "" : format_timestamp(seen_.time);
}

void LogCursor::append(std::string_view chunk) { lines_.append(chunk); }

void LogCursor::finish() {
  if (!lines_.rest().empty()) lines_.append("\n");
}

bool LogCursor::is_new(WallTime time) {
  if (time < replay_.time) return false;
  if (time == replay_.time && replay_.lines > 0) {
    --replay_.lines;
    return false;
  }
  // Standard output and error are stamped apart, so time can step back a little.
  if (time > seen_.time) seen_ = {.time = time};
  if (time == seen_.time) ++seen_.lines;
  return true;
}

std::optional<std::string_view> LogCursor::next() {
  constexpr std::size_t max_timestamp_bytes = 40;
  while (const auto line = lines_.next()) {
    std::string_view text = line->text;
    if (!std::exchange(in_long_line_, line->cut)) {
      const auto space = text.substr(0, max_timestamp_bytes).find(' ');
      const auto time = space == text.npos ? std::nullopt : parse_timestamp(text.substr(0, space));
      // A line with no timestamp is the kubelet's own remark.
      dropping_ = time && !is_new(*time);
      if (time) text.remove_prefix(space + 1);
    }
    if (!dropping_) return text;
  }
  return std::nullopt;
}

}  // namespace podpool::kube
