#pragma once

#include <deque>
#include <functional>
#include <string>

#include "pool/ending.hpp"

namespace podpool {

struct EndedPool {
  std::string name;
  std::string owner;
  std::string key_digest;
  Ending ending;
  WallTime gone_at;
};

/// Remembers for a while why users' pools ended.
class EndedPools {
 public:
  static constexpr Duration memory = 1h;

  void add(EndedPool pool) {
    while (!pools_.empty() &&
           (pools_.size() >= capacity || pools_.front().gone_at + memory < pool.gone_at))
      pools_.pop_front();
    pools_.push_back(std::move(pool));
  }

  /// The latest of this name for which `is_callers` holds.
  [[nodiscard]] const EndedPool* find(
      std::string_view name, WallTime now,
      const std::function<bool(const EndedPool&)>& is_callers) const {
    for (auto pool = pools_.rbegin(); pool != pools_.rend() && now <= pool->gone_at + memory;
         ++pool) {
      if (pool->name == name && is_callers(*pool)) return &*pool;
    }
    return nullptr;
  }

 private:
  // As many as there can be pools, unless the budget says otherwise.
  static constexpr std::size_t capacity = 2000;

  std::deque<EndedPool> pools_;  // The oldest first.
};

}  // namespace podpool
