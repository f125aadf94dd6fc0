#include "control/ended_pools.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <tuple>

#include "base/json.hpp"

namespace podpool {
namespace {

// As many as there can be pools, unless the budget says otherwise.
constexpr std::size_t max_endings = 2000;
// Of the latest, so that the record fits in a ConfigMap.
constexpr std::size_t max_detail_bytes = 100U << 10U;
constexpr Duration endings_interval = 10s;

std::string encode_endings(const std::deque<EndedPool>& pools) {
  Json rows = Json::array();
  std::size_t detail_bytes = 0;
  for (const EndedPool& pool : pools) detail_bytes += pool.ending.detail.size();
  for (const EndedPool& pool : pools) {
    rows.push_back({pool.name, pool.owner, pool.key_digest, name_of(pool.ending.reason),
                    to_millis(pool.ending.at), to_millis(pool.gone_at)});
    if (detail_bytes <= max_detail_bytes) rows.back().push_back(pool.ending.detail);
    detail_bytes -= pool.ending.detail.size();
  }
  return to_text({{"version", 1}, {"endings", std::move(rows)}});
}

/// Leaves out what it cannot read, which would be forgotten within the hour anyway.
std::deque<EndedPool> decode_endings(std::string_view text) {
  std::deque<EndedPool> pools;
  const auto json = parse_json(text);
  if (!json) return pools;
  for (const Json& row : value_at(*json, "/endings")) {
    const auto* reason = std::ranges::find(end_reason_names, text_at(row, "/3"));
    if (reason == end_reason_names.end()) continue;
    const auto time_at = [&](std::string_view pointer) {
      return WallTime(1ms * std::clamp<std::int64_t>(integer_at(row, pointer), 0, max_millis));
    };
    pools.push_back({text_at(row, "/0"),
                     text_at(row, "/1"),
                     text_at(row, "/2"),
                     {static_cast<EndReason>(reason - end_reason_names.begin()), time_at("/4"),
                      text_at(row, "/6")},
                     time_at("/5")});
  }
  return pools;
}

}  // namespace

EndedPools::EndedPools(Runtime& runtime, std::unique_ptr<RecordStore> store, Permit permit)
    : runtime_(runtime),
      record_(runtime, std::move(store), std::move(permit), endings_interval,
              std::bind_front(&EndedPools::merge, this)) {}

void EndedPools::add(EndedPool pool) {
  pool.gone_at = std::chrono::floor<std::chrono::milliseconds>(pool.gone_at);
  pool.ending.at = std::chrono::floor<std::chrono::milliseconds>(pool.ending.at);
  pools_.push_back(std::move(pool));
  forget_old();
  record_.sync_soon();
}

const EndedPool* EndedPools::find(std::string_view name, WallTime now,
                                  const std::function<bool(const EndedPool&)>& is_callers) const {
  for (auto pool = pools_.rbegin(); pool != pools_.rend() && now <= pool->gone_at + memory;
       ++pool) {
    if (pool->name == name && is_callers(*pool)) return &*pool;
  }
  return nullptr;
}

void EndedPools::forget_old() {
  const WallTime oldest = runtime_.wall_time() - memory;
  while (!pools_.empty() && (pools_.size() > max_endings || pools_.front().gone_at < oldest)) {
    pools_.pop_front();
  }
}

std::optional<std::string> EndedPools::merge(const std::string& text) {
  const std::deque<EndedPool> stored = decode_endings(text);
  const auto order = [](const EndedPool& pool) { return std::tie(pool.gone_at, pool.name); };
  pools_.insert(pools_.end(), stored.begin(), stored.end());
  // Of two that are the same, the one that still has its detail stays.
  std::ranges::sort(pools_, {}, [&](const EndedPool& pool) {
    return std::pair(order(pool), pool.ending.detail.empty());
  });
  pools_.erase(std::ranges::unique(pools_, {}, order).begin(), pools_.end());
  forget_old();
  if (std::ranges::includes(stored, pools_, {}, order, order)) return std::nullopt;
  return encode_endings(pools_);
}

}  // namespace podpool
