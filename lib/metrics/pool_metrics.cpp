#include "metrics/pool_metrics.hpp"

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include <algorithm>
#include <limits>
#include <sstream>

namespace podpool {
namespace {

using prometheus::ClientMetric;
using prometheus::MetricType;

/// Adds one pool's series to a family.
class Series {
 public:
  Series(std::vector<ClientMetric>& family, const PoolSample& pool)
      : family_(family), pool_(pool) {}

  ClientMetric& add(auto value, const char* label = nullptr, std::string_view text = {}) {
    ClientMetric& series = family_.emplace_back();
    series.label.push_back({pool_.pools ? "profile" : "pool", std::string(pool_.name)});
    if (label != nullptr) series.label.push_back({label, std::string(text)});
    series.gauge.value = series.counter.value = static_cast<double>(value);
    return series;
  }

 private:
  std::vector<ClientMetric>& family_;
  const PoolSample& pool_;
};

void add_workers(const PoolSample& pool, Series out) {
  out.add(pool.status.counts.pending, "state", "pending");
  out.add(pool.status.counts.running, "state", "running");
  out.add(pool.status.counts.terminating, "state", "terminating");
}

void add_shortfall(const PoolSample& pool, Series out) {
  for (const std::string_view reason : reason_names) {
    const auto has_reason = [&](const Shortfall& entry) { return name_of(entry.reason) == reason; };
    const auto entry = std::ranges::find_if(pool.status.shortfall, has_reason);
    out.add(entry == pool.status.shortfall.end() ? 0 : entry->workers, "reason", reason);
  }
}

void add_leaving(const PoolSample& pool, Series out) {
  for (const std::string_view reason : leave_reason_names) {
    const auto has_reason = [&](const Leaver& one) { return name_of(one.leave.reason) == reason; };
    out.add(std::ranges::count_if(pool.status.leaving, has_reason), "reason", reason);
  }
}

void add_variants(const PoolSample& pool, Series out) {
  for (const auto& variant : pool.status.variants)
    out.add(variant.workers, "variant", variant.name);
}

void add_pools(const PoolSample& pool, Series out) {
  if (pool.pools) out.add(*pool.pools);
}

void add_spare(const PoolSample& pool, Series out) {
  const auto& spare = pool.status.spare;
  if (!spare) return;
  out.add(spare->placed, "state", "placed");
  out.add(spare->waiting, "state", "waiting");
  out.add(std::max(0, spare->wanted - spare->placed - spare->waiting), "state", "missing");
}

void add_schedulers(const PoolSample& pool, Series out) {
  for (std::size_t i = 0; pool.schedulers && i < scheduler_phase_names.size(); ++i) {
    out.add(pool.schedulers->at(i), "state", scheduler_phase_names.at(i));
  }
}

void add_schedulers_failed(const PoolSample& pool, Series out) {
  if (pool.schedulers) out.add(pool.counters.schedulers_failed);
}

void add_figure(const PoolSample& pool, Series out) {
  if (pool.status.figure) out.add(pool.status.figure->value);
}

void add_figure_age(const PoolSample& pool, Series out) {
  if (pool.status.figure) out.add(to_seconds(pool.status.figure->age));
}

void add_demand_failures(const PoolSample& pool, Series out) {
  for (std::size_t i = 0; i < demand_failure_names.size(); ++i) {
    const int pools = pool.demand_failures.at(i);
    if (pools > 0) out.add(pools, "reason", demand_failure_names.at(i));
  }
}

void add_unclear_probes(const PoolSample& pool, Series out) {
  if (pool.status.unclear_probes > 0) out.add(pool.status.unclear_probes);
}

void add_deleted(const PoolSample& pool, Series out) {
  for (std::size_t i = 0; i < delete_reason_names.size(); ++i) {
    out.add(pool.counters.deleted.at(i), "reason", delete_reason_names.at(i));
  }
}

void add_startups(const PoolSample& pool, Series out) {
  const auto& bounds = PoolCounters::startup_bounds;
  ClientMetric::Histogram& histogram = out.add(0).histogram;
  histogram.sample_sum = pool.counters.startup_seconds;
  for (std::size_t i = 0; i <= bounds.size(); ++i) {
    histogram.sample_count += pool.counters.startups.at(i);
    const double bound = i < bounds.size() ? bounds.at(i) : std::numeric_limits<double>::infinity();
    histogram.bucket.push_back({histogram.sample_count, bound});
  }
}

void add_each(auto& sums, const auto& more) {
  std::ranges::transform(sums, more, sums.begin(), std::plus());
}

struct PoolFamily {
  const char* name;
  MetricType type;
  const char* help;
  void (*collect)(const PoolSample& pool, Series out);
};

constexpr auto pool_families = std::to_array<PoolFamily>({
    {"podpool_workers", MetricType::Gauge, "Workers by state.", add_workers},
    {"podpool_target_workers", MetricType::Gauge, "The number of workers wanted.",
     [](const PoolSample& pool, Series out) { out.add(pool.status.target); }},
    {"podpool_max_workers", MetricType::Gauge, "The pool's configured maximum.",
     [](const PoolSample& pool, Series out) { out.add(pool.max); }},
    {"podpool_busy_workers", MetricType::Gauge, "Live workers that a shrink may not take.",
     [](const PoolSample& pool, Series out) { out.add(pool.status.counts.busy); }},
    {"podpool_shortfall_workers", MetricType::Gauge, "Workers wanted but not running, by reason.",
     add_shortfall},
    {"podpool_below_share_workers", MetricType::Gauge,
     "Workers of the pool's fair share for which the budget has no room.",
     [](const PoolSample& pool, Series out) { out.add(pool.status.below_share); }},
    {"podpool_stuck_terminating_workers", MetricType::Gauge,
     "Pods that are still there well after their grace period.",
     [](const PoolSample& pool, Series out) { out.add(pool.status.counts.stuck_terminating); }},
    {"podpool_leaving_workers", MetricType::Gauge,
     "Workers that must go though still wanted, by reason.", add_leaving},
    {"podpool_variant_workers", MetricType::Gauge, "Live workers, by variant.", add_variants},
    {"podpool_pools", MetricType::Gauge, "The pools that were made from a profile.", add_pools},
    {"podpool_spare_pods", MetricType::Gauge, "Placeholders by state.", add_spare},
    {"podpool_schedulers", MetricType::Gauge, "Hosted schedulers by state.", add_schedulers},
    {"podpool_schedulers_failed_total", MetricType::Counter, "Hosted schedulers that failed.",
     add_schedulers_failed},
    {"podpool_demand_items", MetricType::Gauge, "The last figure from the pool's source.",
     add_figure},
    {"podpool_demand_age_seconds", MetricType::Gauge, "Time since that figure came.",
     add_figure_age},
    {"podpool_demand_unknown_pools", MetricType::Gauge,
     "Pools that cannot tell how much work there is, by reason.", add_demand_failures},
    {"podpool_unclear_probe_workers", MetricType::Gauge,
     "Workers whose busy probe gives no clear answer.", add_unclear_probes},
    {"podpool_pool_held", MetricType::Gauge, "1 while the pool cannot be acted on.",
     [](const PoolSample& pool, Series out) { out.add(pool.status.held); }},
    {"podpool_watch_age_seconds", MetricType::Gauge,
     "Time since the pool's watch last gave a sign of life.",
     [](const PoolSample& pool, Series out) { out.add(to_seconds(pool.watch_age)); }},
    {"podpool_workers_created_total", MetricType::Counter, "Pods created.",
     [](const PoolSample& pool, Series out) { out.add(pool.counters.created); }},
    {"podpool_workers_deleted_total", MetricType::Counter, "Pods deleted, by reason.", add_deleted},
    {"podpool_workers_failed_total", MetricType::Counter, "Workers that failed.",
     [](const PoolSample& pool, Series out) { out.add(pool.counters.failed); }},
    {"podpool_watch_restarts_total", MetricType::Counter,
     "Times that the pool's watch was opened again.",
     [](const PoolSample& pool, Series out) { out.add(pool.counters.watch_restarts); }},
    {"podpool_worker_startup_seconds", MetricType::Histogram,
     "Time from a pod's creation until it runs.", add_startups},
});

}  // namespace

void PoolCounters::on_started(Duration startup_time) {
  const double seconds = to_seconds(startup_time);
  const auto bucket = std::ranges::lower_bound(startup_bounds, seconds) - startup_bounds.begin();
  ++startups.at(static_cast<std::size_t>(bucket));
  startup_seconds += seconds;
}

PoolCounters& PoolCounters::operator+=(const PoolCounters& other) {
  created += other.created;
  failed += other.failed;
  schedulers_failed += other.schedulers_failed;
  watch_restarts += other.watch_restarts;
  startup_seconds += other.startup_seconds;
  add_each(deleted, other.deleted);
  add_each(startups, other.startups);
  return *this;
}

PoolSample& PoolSample::operator+=(const PoolSample& pool) {
  using Counts = Roster::Counts;
  for (const auto count : {&Counts::pending, &Counts::running, &Counts::terminating,
                           &Counts::stuck_terminating, &Counts::busy}) {
    status.counts.*count += pool.status.counts.*count;
  }
  for (const Shortfall& part : pool.status.shortfall) {
    auto sum = std::ranges::find(status.shortfall, part.reason, &Shortfall::reason);
    if (sum == status.shortfall.end()) sum = status.shortfall.insert(sum, {part.reason});
    sum->workers += part.workers;
  }
  for (const VariantStatus& part : pool.status.variants) {
    auto sum = std::ranges::find(status.variants, part.name, &VariantStatus::name);
    if (sum == status.variants.end()) sum = status.variants.insert(sum, {part.name});
    sum->workers += part.workers;
  }
  std::ranges::copy(pool.status.leaving, std::back_inserter(status.leaving));
  status.target += pool.status.target;
  status.below_share += pool.status.below_share;
  status.unclear_probes += pool.status.unclear_probes;
  if (const auto& part = pool.status.figure) {
    LastFigure& sum = status.figure ? *status.figure : status.figure.emplace();
    sum = {sum.value + part->value, std::max(sum.age, part->age)};
  }
  add_each(demand_failures, pool.demand_failures);
  status.held = status.held || pool.status.held;
  max = std::max(max, pool.max);
  watch_age = std::max(watch_age, pool.watch_age);
  counters += pool.counters;
  if (pool.schedulers) add_each(schedulers ? *schedulers : schedulers.emplace(), *pool.schedulers);
  pools = pools.value_or(0) + 1;
  return *this;
}

std::string render_budget_metrics(const BudgetEnforcer& enforcer) {
  if (!enforcer.budget().limits_pods()) return "";
  using Family = prometheus::MetricFamily;
  Family limits{"podpool_budget_limit", "The budget: pods, cores, bytes or GPUs.",
                MetricType::Gauge};
  Family used{"podpool_budget_used", "What all pods request of the budget.", MetricType::Gauge};
  Family holders{"podpool_budget_holding_pods",
                 "Pods that hold room beyond their pool's fair share, by state.",
                 MetricType::Gauge};
  const auto add = [](Family& family, const char* label, std::string_view text, double value) {
    ClientMetric& series = family.metric.emplace_back();
    series.label.push_back({label, std::string(text)});
    series.gauge.value = value;
  };
  const Resources& limit = enforcer.budget().total.resources;
  for (const Resource resource : all_resources) {
    if (limit[resource] == Resources::no_limit) continue;
    add(limits, "resource", name_of(resource), limit.in_units(resource));
    add(used, "resource", name_of(resource), enforcer.used().in_units(resource));
  }
  add(holders, "state", "busy", enforcer.room_holders().busy);
  add(holders, "state", "terminating", enforcer.room_holders().terminating);
  add(holders, "state", "block", enforcer.room_holders().blocks);
  return prometheus::TextSerializer().Serialize({limits, used, holders});
}

std::string render_pool_metrics(const std::vector<PoolSample>& pools) {
  if (pools.empty()) return "";
  std::ostringstream text;
  // One family at a time, because the library's form of them is many times the size of the text.
  for (const PoolFamily& family : pool_families) {
    std::vector<prometheus::MetricFamily> one{{family.name, family.help, family.type}};
    for (const PoolSample& pool : pools) family.collect(pool, Series(one.front().metric, pool));
    prometheus::TextSerializer().Serialize(text, one);
  }
  return std::move(text).str();
}

}  // namespace podpool
