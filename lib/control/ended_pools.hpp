#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <string>

#include "base/runtime.hpp"
#include "pool/ending.hpp"
#include "ports/record_store.hpp"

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
  void load();
  void add(EndedPool pool);

  /// The latest of this name for which `is_callers` holds.
  [[nodiscard]] const EndedPool* find(
      std::string_view name, WallTime now,
      const std::function<bool(const EndedPool&)>& is_callers) const;

 private:
  void forget_old();
  void on_alarm();
  void on_loaded(const RecordStore::Loaded& loaded);
  void try_again_after(const Trouble& trouble);

  Runtime& runtime_;
  std::unique_ptr<RecordStore> store_;
  Permit permit_;
  std::deque<EndedPool> pools_;  // The oldest first.
  Instant next_try_;
  std::unique_ptr<Alarm> alarm_;
};

}  // namespace podpool
