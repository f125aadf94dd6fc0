#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/fair_queue.hpp"
#include "control/usage_recorder.hpp"
#include "pool/refusal.hpp"

namespace podpool {

struct UsageQuery {
  Period period;
  std::function<bool(const UsageKey&)> shows;
  std::string caller;  // Callers take turns.
};

struct UsageReport {
  UsageTotals rows;
  std::string problem;
  std::size_t bytes_read = 0;
};

/// Adds up what is stored and what is not yet. It reads one record at a time and keeps only the
/// sums, so a year neither holds up the loop nor sits in memory.
class UsageReader {
 public:
  using Reply = std::function<void(Result<UsageReport, Refusal>)>;

  UsageReader(Runtime& runtime, UsageRecords& records, UsageRecorder& recorder)
      : runtime_(runtime), records_(records), recorder_(recorder) {}

  /// `reply` is called once, unless this object is destroyed first.
  void read(UsageQuery query, Reply reply);

 private:
  struct Reading;

  void on_journal(const std::shared_ptr<Reading>& reading, const RecordStore::Loaded& loaded);
  void read_next_week(const std::shared_ptr<Reading>& reading);

  Runtime& runtime_;
  UsageRecords& records_;
  UsageRecorder& recorder_;
  FairQueue turns_{runtime_, {.slots = 2}};
};

}  // namespace podpool
