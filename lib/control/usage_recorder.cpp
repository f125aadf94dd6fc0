#include "control/usage_recorder.hpp"

#include <algorithm>
#include <utility>

#include "base/log.hpp"

namespace podpool {
namespace {

constexpr Duration usage_retry = 1s;
// A missing right, a full quota and a damaged record all wait for a person.
constexpr Duration usage_slow_retry = 5min;

Result<UsageSheet, Trouble> sheet_from(const RecordStore& store,
                                       const RecordStore::Loaded& loaded) {
  if (!loaded) return record_trouble(store, loaded.error());
  if (!loaded->has_value()) return UsageSheet();
  auto sheet = decode_sheet(loaded->value().text);
  if (!sheet) return record_damage(store, sheet.error());
  return std::move(*sheet);
}

std::string version_from(const RecordStore::Loaded& loaded) {
  return loaded->has_value() ? loaded->value().version : "";
}

/// A conflict and a withdrawal bring no trouble of their own, and pass like an outage.
Trouble trouble_from(const RecordStore& store, const WriteResult& result) {
  return result.failed() ? record_trouble(store, result.trouble) : Trouble();
}

}  // namespace

UsageRecorder::UsageRecorder(Runtime& runtime, UsageRecords& records,
                             std::function<std::optional<Trouble>()> lack_of_authority)
    : runtime_(runtime),
      records_(records),
      lack_of_authority_(std::move(lack_of_authority)),
      meter_(runtime),
      cut_at_(runtime.now() + interval),
      alarm_(runtime.make_alarm([this] { on_alarm(); })) {
  alarm_->ring_by(cut_at_);
}

void UsageRecorder::finish() {
  if (last_days_ || lack_of_authority_()) return;
  last_days_ = meter_.take();
  cut_at_ = retry_at_ = runtime_.now();
  on_alarm();
}

Permit UsageRecorder::permit() const {
  return [this] { return last_days_ || !lack_of_authority_(); };
}

void UsageRecorder::on_alarm() {
  if (writing_) return;
  const Instant now = runtime_.now();
  const Instant due = batch_is_stored_ ? cut_at_ : retry_at_;
  if (now < due) return alarm_->ring_by(due);
  if (!permit()()) return alarm_->ring_by(now + usage_retry);
  if (batch_is_stored_) cut_batch();
  if (batch_is_stored_) return alarm_->ring_by(cut_at_);
  write_batch();
}

void UsageRecorder::cut_batch() {
  cut_at_ = last_days_ ? never : runtime_.now() + interval;
  UsageByDay days = last_days_ ? std::move(*last_days_) : meter_.take();
  if (days.empty()) return;
  if (batch_.mark.number == 0) batch_.mark.writer = runtime_.random();
  batch_ = {
      {batch_.mark.writer, batch_.mark.number + 1}, day_of(runtime_.wall_time()), std::move(days)};
  batch_is_stored_ = false;
}

void UsageRecorder::write_batch() {
  writing_ = true;
  records_.journal().load([this](const RecordStore::Loaded& loaded) { on_journal(loaded); });
}

void UsageRecorder::on_journal(const RecordStore::Loaded& loaded) {
  RecordStore& store = records_.journal();
  auto journal = sheet_from(store, loaded);
  if (!journal) return on_batch_failed(journal.error());
  if (includes(journal->head, batch_)) return on_batch_stored();

  for (const Day day : filed_) journal->days.erase(day);
  add_batch(*journal, batch_);
  StoredState record{encode_sheet(*journal, Precision::running).text, version_from(loaded)};
  const auto filing = std::make_shared<Filing>(Filing{.weeks = weeks_to_file(*journal)});
  if (!filing->weeks.empty()) filing->journal = std::move(*journal);
  // Days may be filed while this is on its way, and those are still in it.
  const auto done = [this, &store, filing, dropped = filed_](const WriteResult& result) {
    if (result.outcome != WriteOutcome::done) return on_batch_failed(trouble_from(store, result));
    for (const Day day : dropped) filed_.erase(day);
    if (!filing_ && !last_days_ && runtime_.now() >= file_after_) {
      filing_ = std::move(*filing);
      file_next_week();
    }
    on_batch_stored();
  };
  store.store(std::move(record), permit(), done);
}

void UsageRecorder::on_batch_stored() {
  if (!std::exchange(problem_, "").empty()) log::info("storing usage again");
  failures_ = 0;
  batch_is_stored_ = true;
  writing_ = false;
  on_alarm();
}

void UsageRecorder::on_batch_failed(const Trouble& trouble) {
  Duration pause = std::min(interval, usage_retry * ++failures_);
  if (!is_transient(trouble.reason)) {
    if (problem_.empty()) log::warn("usage is not being stored", {{"error", trouble.message}});
    problem_ = trouble.message;
    pause = usage_slow_retry;
  }
  retry_at_ = runtime_.now() + std::max(pause, trouble.retry_after);
  writing_ = false;
  alarm_->ring_by(retry_at_);
}

void UsageRecorder::file_next_week() {
  std::set<Day>& weeks = filing_.value().weeks;
  if (weeks.empty()) return filing_.reset();
  const Day monday = weeks.extract(weeks.begin()).value();
  records_.week(monday).load(
      [this, monday](const RecordStore::Loaded& loaded) { on_week(monday, loaded); });
}

void UsageRecorder::on_week(Day monday, const RecordStore::Loaded& loaded) {
  RecordStore& store = records_.week(monday);
  auto sheet = sheet_from(store, loaded);
  if (!sheet) return on_week_failed(sheet.error());
  file_week(*sheet, monday, filing_.value().journal);
  SheetText encoded = encode_sheet(*sheet, Precision::closed);
  if (encoded.rows_merged > 0) {
    log::warn("a week of usage is full, so its smallest rows are merged",
              {{"record", store.location()}, {"rows", encoded.rows_merged}});
  }
  const auto done = [this, &store, monday](const WriteResult& result) {
    if (result.outcome != WriteOutcome::done) return on_week_failed(trouble_from(store, result));
    week_has_failed_ = false;
    const UsageSheet& journal = filing_.value().journal;
    for (const auto& entry : journal.days) {
      if (is_closed_day_of(monday, entry.first, journal.head)) filed_.insert(entry.first);
    }
    file_next_week();
  };
  store.store({std::move(encoded.text), version_from(loaded)}, permit(), done);
}

void UsageRecorder::on_week_failed(const Trouble& trouble) {
  if (!is_transient(trouble.reason)) {
    file_after_ = runtime_.now() + usage_slow_retry;
    if (!std::exchange(week_has_failed_, true)) {
      log::warn("past days of usage stay in the journal", {{"error", trouble.message}});
    }
  }
  file_next_week();
}

}  // namespace podpool
