#include "pool/timings.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/json.hpp"

namespace podpool {
namespace {

constexpr std::size_t max_starts = 15;
constexpr int max_starts_of_an_owner = 3;

Duration timing_at(const Json& row) {
  return 1ms * std::clamp<std::int64_t>(integer_at(row, "/1"), 0, Timings::longest / 1ms);
}

}  // namespace

void Timings::note_start(const std::string& source, const std::string& owner, Duration start) {
  std::vector<Start>& starts = starts_[source];
  if (std::ranges::count(starts, owner, &Start::owner) >= max_starts_of_an_owner)
    starts.erase(std::ranges::find(starts, owner, &Start::owner));
  if (starts.size() >= max_starts) starts.erase(starts.begin());
  starts.push_back({owner, start});
}

void Timings::note_tasks(const std::string& owner, const Tasks& tasks) {
  if (tasks.empty()) return;
  Tasks known = tasks_of(owner);
  for (const auto& task : tasks) {
    std::erase_if(known, [&](const auto& old) { return old.first == task.first; });
    if (known.size() >= max_kinds_of_an_owner) known.erase(known.begin());
    known.push_back(task);
  }
  std::erase_if(owners_, [&](const OwnersTasks& each) { return each.owner == owner; });
  owners_.push_back({owner, std::move(known)});

  // An owner's name takes about as much room as a few kinds.
  const auto weight = [](const OwnersTasks& each) { return each.tasks.size() + 4; };
  std::size_t in_all = 0;
  for (const OwnersTasks& each : owners_) in_all += weight(each);
  for (; in_all > max_kinds; owners_.erase(owners_.begin())) in_all -= weight(owners_.front());
}

std::optional<Duration> Timings::start_of(const std::string& source) const {
  const auto found = starts_.find(source);
  if (found == starts_.end()) return std::nullopt;
  std::vector<Start> starts = found->second;
  std::ranges::sort(starts, {}, &Start::took);
  return starts[starts.size() / 2].took;
}

Timings::Tasks Timings::tasks_of(const std::string& owner) const {
  const auto found = std::ranges::find(owners_, owner, &OwnersTasks::owner);
  return found == owners_.end() ? Tasks() : found->tasks;
}

std::string Timings::encode() const {
  Json record{{"version", 1}, {"starts", Json::object()}, {"tasks", Json::array()}};
  for (const auto& [source, starts] : starts_) {
    for (const Start& start : starts)
      record["starts"][source].push_back(Json::array({start.owner, start.took / 1ms}));
  }
  for (const auto& [owner, tasks] : owners_) {
    Json rows = Json::array();
    for (const auto& [kind, took] : tasks) rows.push_back(Json::array({kind, took / 1ms}));
    record["tasks"].push_back(Json::array({owner, std::move(rows)}));
  }
  return to_text(record);
}

void Timings::add_earlier(std::string_view record) {
  const auto json = parse_json(record);
  if (!json) return;
  const Timings later = std::exchange(*this, {});
  for (const auto& [source, rows] : value_at(*json, "/starts").items()) {
    for (const Json& row : rows) {
      if (timing_at(row) > 0s) note_start(source, text_at(row, "/0"), timing_at(row));
    }
  }
  for (const Json& entry : value_at(*json, "/tasks")) {
    Tasks tasks;
    for (const Json& row : value_at(entry, "/1"))
      tasks.emplace_back(text_at(row, "/0").substr(0, max_kind_bytes), timing_at(row));
    note_tasks(text_at(entry, "/0"), tasks);
  }
  for (const auto& [source, starts] : later.starts_) {
    for (const Start& start : starts) note_start(source, start.owner, start.took);
  }
  for (const auto& [owner, tasks] : later.owners_) note_tasks(owner, tasks);
}

}  // namespace podpool
