#include "kube/watch_cursor.hpp"

namespace podpool::kube {
namespace {

constexpr Duration healthy_watch = 1s;

bool is_expired(const ApiError& error) {
  return error.code == 410 || error.reason == "Expired" || error.reason == "Gone" ||
         error.message.find("Too large resource version") != std::string::npos;
}

}  // namespace

WatchCursor::Next WatchCursor::on_list_failed(const ApiError& error, std::uint64_t random) {
  version_.clear();
  const bool routine = ++failures_ == 1 && is_expired(error);
  return {std::max(backoff_.next(random), error.retry_after), !routine};
}

WatchCursor::Next WatchCursor::on_watch_ended(const std::optional<ApiError>& error, Duration lasted,
                                              int event_count, std::uint64_t random) {
  // Resuming would meet an unreadable event again, for ever.
  const bool unreadable = error && error->reason == unreadable_reason;
  if (error && (is_expired(*error) || unreadable)) version_.clear();

  const bool refused = error && error->code != 0 && !is_expired(*error);
  if (!refused && !unreadable && (event_count > 0 || lasted >= healthy_watch)) {
    backoff_.reset();
    failures_ = 0;
    return {};
  }
  ++failures_;
  const Duration pause = std::max(backoff_.next(random), error ? error->retry_after : Duration());
  return {pause, error && (!is_expired(*error) || failures_ > 1)};
}

}  // namespace podpool::kube
