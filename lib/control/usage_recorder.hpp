#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>

#include "budget/usage_meter.hpp"
#include "control/usage_records.hpp"

namespace podpool {

/// Stores what one leader's meter counts. It keeps no record in memory between two writes.
///
/// No time is counted twice. A batch is cut only with authority, which means that nobody else has
/// led since this object was made. It then stays as it is until the journal is known to include it.
class UsageRecorder {
 public:
  /// With the 15 s of a takeover, a crash then loses less than a minute.
  static constexpr Duration interval = 30s;

  UsageRecorder(Runtime& runtime, UsageRecords& records,
                std::function<std::optional<Trouble>()> lack_of_authority);

  [[nodiscard]] UsageMeter& meter() { return meter_; }
  /// It may be stored already.
  [[nodiscard]] const UsageBatch& last_batch() const { return batch_; }
  /// Why what is counted is not being stored, unless waiting will mend that.
  [[nodiscard]] const std::string& problem() const { return problem_; }

  /// The daemon is about to stop, and what is left is to be stored now.
  void finish();
  [[nodiscard]] bool writing() const { return writing_; }

 private:
  struct Filing {
    UsageSheet journal;
    std::set<Day> weeks;
  };

  void on_alarm();
  void cut_batch();
  void write_batch();
  void on_journal(const RecordStore::Loaded& loaded);
  void on_batch_stored();
  void on_batch_failed(const Trouble& trouble);
  void file_next_week();
  void on_week(Day monday, const RecordStore::Loaded& loaded);
  void on_week_failed(const Trouble& trouble);
  [[nodiscard]] Permit permit() const;

  Runtime& runtime_;
  UsageRecords& records_;
  std::function<std::optional<Trouble>()> lack_of_authority_;
  UsageMeter meter_;
  UsageBatch batch_;
  std::optional<UsageByDay> last_days_;  // Taken by `finish`.
  std::optional<Filing> filing_;
  std::set<Day> filed_;  // Safe in their weeks, and still in the journal.
  std::string problem_;
  Instant cut_at_;
  Instant retry_at_;
  Instant file_after_;
  int failures_ = 0;
  bool batch_is_stored_ = true;
  bool writing_ = false;
  bool week_has_failed_ = false;
  std::unique_ptr<Alarm> alarm_;
};

}  // namespace podpool
