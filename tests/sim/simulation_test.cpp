#include "sim/simulation.hpp"

#include <gtest/gtest.h>

#include "base/log.hpp"
#include "base/system.hpp"

namespace podpool::sim {
namespace {

// PODPOOL_SEEDS sets how many seeds run. PODPOOL_SEED replays one, with the daemons' log.
void try_seeds(std::string (*scenario)(std::uint64_t)) {
  const Environment environment = process_environment();
  const std::string only = variable(environment, "PODPOOL_SEED");
  const std::uint64_t first = only.empty() ? 1 : std::stoull(only);
  const std::uint64_t count =
      only.empty() ? std::stoull(variable(environment, "PODPOOL_SEEDS", "2000")) : 1;
  log::set_level(only.empty() ? log::Level::off : log::Level::info);

  int failures = 0;
  for (std::uint64_t seed = first; seed < first + count && failures < 5; ++seed) {
    const std::string violation = scenario(seed);
    if (violation.empty()) continue;
    ++failures;
    ADD_FAILURE() << violation << "; replay with PODPOOL_SEED=" << seed
                  << " build/tests/simulation";
  }
}

TEST(Simulation, KeepsEveryPromiseUnderFaultsAndThenConverges) { try_seeds(simulate); }
TEST(Simulation, LosesNoWorkBetweenCallerStandbyAndLeader) { try_seeds(simulate_calls); }
TEST(Simulation, KeepsUsersPoolsAndTheirBudgetUnderFaults) { try_seeds(simulate_group); }

TEST(Simulation, GivesEveryOwnerTheirShareInTime) { try_seeds(simulate_fairness); }
TEST(Simulation, KeepsExactlyOneSchedulerForEachHostedPool) { try_seeds(simulate_hosted); }
TEST(Simulation, KeepsPlaceholdersOutOfEveryWorkersWay) { try_seeds(simulate_spare); }
TEST(Simulation, CountsNoUsageTwiceAndLosesAtMostAMinute) { try_seeds(simulate_usage); }

}  // namespace
}  // namespace podpool::sim
