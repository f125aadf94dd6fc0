#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "base/runtime.hpp"
#include "ports/record_store.hpp"

namespace podpool {

/// Keeps something in a record for the next leader, when nothing need wait for that. Without the
/// right to the record, it is known in memory alone.
class RecordKeeper {
 public:
  /// Takes in what is stored, which may be anything. Returns what to store in its place, if needed.
  using Merge = std::function<std::optional<std::string>(const std::string& stored)>;

  /// A large record is written less often than `interval`.
  RecordKeeper(Runtime& runtime, std::unique_ptr<RecordStore> store, Permit permit,
               Duration interval, Merge merge);

  void sync_soon() { alarm_->ring_by(next_try_); }

 private:
  void on_alarm();
  void on_loaded(const RecordStore::Loaded& loaded);
  void try_again_after(const Trouble& trouble);

  Runtime& runtime_;
  std::unique_ptr<RecordStore> store_;
  Permit permit_;
  Duration interval_;
  Merge merge_;
  std::size_t stored_bytes_ = 0;
  Instant next_try_;
  std::unique_ptr<Alarm> alarm_;
};

}  // namespace podpool
