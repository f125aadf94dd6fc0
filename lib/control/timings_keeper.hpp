#pragma once

#include "control/record_keeper.hpp"
#include "pods/pool_spec.hpp"
#include "pool/timings.hpp"

namespace podpool {

/// The timings as one pool sees them: the starts of its profile, and the tasks of its owner.
class TimingsKeeper {
 public:
  TimingsKeeper(Runtime& runtime, std::unique_ptr<RecordStore> store, Permit permit)
      : record_(runtime, std::move(store), std::move(permit), 1s,
                std::bind_front(&TimingsKeeper::merge, this)) {}

  /// Learns what earlier leaders stored.
  void load() { record_.sync_soon(); }

  void note(const PoolSpec& pool, const std::vector<Duration>& starts,
            const Timings::Tasks& tasks) {
    for (const Duration start : starts) timings_.note_start(source_of(pool), owner(pool), start);
    timings_.note_tasks(owner(pool), tasks);
    record_.sync_soon();
  }

  [[nodiscard]] std::optional<Duration> start_of(const PoolSpec& pool) const {
    return timings_.start_of(source_of(pool));
  }
  [[nodiscard]] Timings::Tasks tasks_of(const PoolSpec& pool) const {
    return timings_.tasks_of(owner(pool));
  }

 private:
  static std::string owner(const PoolSpec& pool) {
    return pool.user.name.empty() ? source_of(pool) : "user/" + pool.user.name;
  }

  std::optional<std::string> merge(const std::string& stored) {
    if (!std::exchange(is_loaded_, true)) timings_.add_earlier(stored);
    std::string text = timings_.encode();
    if (timings_.empty() || text == stored) return std::nullopt;
    return text;
  }

  Timings timings_;
  bool is_loaded_ = false;
  RecordKeeper record_;
};

}  // namespace podpool
