#pragma once

#include <map>
#include <memory>
#include <string>

#include "metrics/pool_metrics.hpp"
#include "pool/status.hpp"
#include "ports/event_sink.hpp"

namespace podpool {

/// Tells operators what a pool does: in the log, in metrics and as Events.
class PoolReporter {
 public:
  /// Only `review` needs `events`.
  PoolReporter(std::string pool, std::unique_ptr<EventSink> events)
      : pool_(std::move(pool)), events_(std::move(events)) {}

  void on_milestones(const Milestones& milestones);
  void on_create(const std::string& pod, std::string_view reason, const WriteResult& result);
  void on_delete(const std::string& pod, DeleteReason reason, const WriteResult& result);
  void on_release(const std::string& pod, const WriteResult& result) const;
  void on_watch_restarted() { ++counters_.watch_restarts; }

  /// Announces each fault in the status, at most once in a while. Returns when to ask again.
  Instant review(const std::function<PoolStatus()>& status, bool may_write, Instant now);

  [[nodiscard]] const PoolCounters& counters() const { return counters_; }

 private:
  void announce(std::string_view reason, const std::string& message, bool may_write, Instant now);

  std::string pool_;
  PoolCounters counters_;
  std::unique_ptr<EventSink> events_;
  std::map<std::string_view, Instant> quiet_until_;
  Instant next_review_ = never;
};

}  // namespace podpool
