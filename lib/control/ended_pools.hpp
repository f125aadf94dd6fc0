#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <string>

#include "base/runtime.hpp"
#include "control/record_keeper.hpp"
#include "pool/ending.hpp"

namespace podpool {

struct EndedPool {
  std::string name;
  std::string owner;
  std::string key_digest;
  Ending ending;
  WallTime gone_at;
};

/// Remembers for a while why users' pools ended, and keeps that in a record for the next leader.
/// Only the wording of a 404 depends on the record, so nothing waits for it.
class EndedPools {
 public:
  static constexpr Duration memory = 1h;

  EndedPools(Runtime& runtime, std::unique_ptr<RecordStore> store, Permit permit);

  /// Learns what earlier leaders stored.
  void load() { record_.sync_soon(); }
  void add(EndedPool pool);

  /// The latest of this name for which `is_callers` holds.
  [[nodiscard]] const EndedPool* find(
      std::string_view name, WallTime now,
      const std::function<bool(const EndedPool&)>& is_callers) const;

 private:
  void forget_old();
  std::optional<std::string> merge(const std::string& text);

  Runtime& runtime_;
  std::deque<EndedPool> pools_;  // The oldest first.
  RecordKeeper record_;
};

}  // namespace podpool
