#include "check/demand_check.hpp"

#include <fmt/core.h>

#include "backend/http/fetchers.hpp"
#include "demand/figure.hpp"
#include "io/pending.hpp"

namespace podpool::check {
namespace {

struct DemandTrial {
  std::string subject;
  std::shared_ptr<const Demand> demand;
  Verdict if_it_fails = Verdict::failed;
  Pending<Fetched> answer;
};

std::vector<DemandTrial> demand_trials(const Config& config) {
  std::vector<DemandTrial> list;
  for (const PoolSpec& pool : config.pools) {
    if (pool.demand) list.push_back({"demand of pool " + pool.name, pool.demand});
  }
  // The queue that a profile's sample values name need not exist.
  for (const Profile& profile : config.profiles) {
    if (const auto& demand = profile.sample.demand)
      list.push_back({"demand of profile " + profile.name, demand, Verdict::warning});
  }
  return list;
}

Finding judge_figure(const DemandTrial& trial, const Fetched& fetched) {
  const Figure figure = figure_of(*trial.demand, fetched);
  if (!figure) return {trial.if_it_fails, trial.subject, figure.error().message};
  return {Verdict::ok, trial.subject,
          fmt::format("{} items, which take {} workers", *figure,
                      workers_for(*figure, trial.demand->per_worker))};
}

}  // namespace

Async<std::vector<Finding>> check_demand(Config config) {
  const Executor executor = co_await asio::this_coro::executor;
  HttpFetchers fetchers(executor);
  const auto fetcher = fetchers.open();
  const std::vector<DemandTrial> list = demand_trials(config);
  for (const DemandTrial& trial : list) fetcher->get(trial.demand->fetch, trial.answer.callback());
  std::vector<Finding> findings;
  for (const DemandTrial& trial : list) {
    const auto fetched = co_await trial.answer.take_by(never);  // Each has its own timeout.
    findings.push_back(judge_figure(trial, fetched.value()));
  }
  co_return findings;
}

}  // namespace podpool::check
