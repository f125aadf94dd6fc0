#include "control/usage_reader.hpp"

#include <algorithm>

namespace podpool {
namespace {

constexpr Duration usage_patience = 10s;

}  // namespace

struct UsageReader::Reading {
  UsageQuery query;
  Reply reply;
  FairQueue::Turn turn;
  std::vector<Day> weeks;
  std::set<Day> in_journal;  // Their weeks may have them too.
  UsageReport report;

  void add(const UsageKey& key, Day day, const Used& used) {
    if (query.period.contains(day) && query.shows(key)) report.rows[key] += used;
  }

  void add(const UsageByDay& days) {
    for (const auto& [day, totals] : days) {
      for (const auto& [key, used] : totals) add(key, day, used);
    }
  }

  /// Empty if it has answered with a refusal: a sum that lacks a part would pass for the whole.
  std::optional<SheetHead> scan(const RecordStore& store, const RecordStore::Loaded& loaded,
                                const OnUsed& on_used) {
    if (!loaded) return refuse(record_trouble(store, loaded.error()));
    if (!loaded->has_value()) return SheetHead();
    report.bytes_read += loaded->value().text.size();
    const auto head = scan_sheet(loaded->value().text, on_used);
    if (!head) return refuse(record_damage(store, head.error()));
    return *head;
  }

  std::nullopt_t refuse(const Trouble& trouble) const {
    using enum Refusal::Kind;
    reply(Refusal{is_transient(trouble.reason) ? unavailable : conflict, trouble.message});
    return std::nullopt;
  }
};

void UsageReader::read(UsageQuery query, Reply reply) {
  const auto reading = std::make_shared<Reading>(Reading{std::move(query), std::move(reply)});
  const auto on_turn = [this, reading](FairQueue::Turn turn) {
    if (!turn) return reading->reply(Refusal{.message = "too many ask for usage; try again"});
    reading->turn = std::move(turn);
    // The journal comes first, so that a day which leaves it meanwhile is not missed.
    records_.journal().load(
        [this, reading](const RecordStore::Loaded& loaded) { on_journal(reading, loaded); });
  };
  turns_.wait(reading->query.caller, runtime_.now() + usage_patience, on_turn);
}

void UsageReader::on_journal(const std::shared_ptr<Reading>& reading,
                             const RecordStore::Loaded& loaded) {
  const Day today = day_of(runtime_.wall_time());
  Period& period = reading->query.period;
  period.since = std::max(period.since, today - days_kept);
  const auto head = reading->scan(records_.journal(), loaded,
                                  [&](const UsageKey& key, Day day, const Used& used) {
                                    reading->in_journal.insert(day);
                                    reading->add(key, day, used);
                                  });
  if (!head) return;
  if (!includes(*head, recorder_.last_batch())) reading->add(recorder_.last_batch().days);
  reading->add(recorder_.meter().read());
  reading->report.problem = recorder_.problem();
  reading->weeks = weeks_to_read(period, today);
  // A day that was open when the journal was read is counted already, whatever is filed since.
  if (loaded->has_value()) period.until = std::min(period.until, head->day - std::chrono::days(1));
  read_next_week(reading);
}

void UsageReader::read_next_week(const std::shared_ptr<Reading>& reading) {
  if (reading->weeks.empty()) return reading->reply(std::move(reading->report));
  RecordStore& store = records_.week(reading->weeks.back());
  const Day monday = reading->weeks.back();
  reading->weeks.pop_back();
  store.load([this, reading, &store, monday](const RecordStore::Loaded& loaded) {
    const auto add = [&](const UsageKey& key, Day day, const Used& used) {
      if (monday_of(day) != monday || reading->in_journal.contains(day)) return;
      reading->add(key, day, used);
    };
    if (reading->scan(store, loaded, add)) read_next_week(reading);
  });
}

}  // namespace podpool
