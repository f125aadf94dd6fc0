#pragma once

#include <cstdint>
#include <string>

namespace podpool::sim {

/// Runs two replicas, a scheduler and a hostile cluster for some simulated minutes, then ends the
/// faults and waits for the pools to settle. Returns the first broken rule, or nothing.
std::string simulate(std::uint64_t seed);

/// The same for the way of a scale call, with TTLs, impatient callers and two schedulers.
std::string simulate_calls(std::uint64_t seed);

/// The same for users who make, scale and delete pools within one budget.
std::string simulate_group(std::uint64_t seed);
/// The same for fairness: every owner must reach their share in time.
std::string simulate_fairness(std::uint64_t seed);
/// The same for pools that host their schedulers: exactly one each, and a worker for each.
std::string simulate_hosted(std::uint64_t seed);
std::string simulate_spare(std::uint64_t seed);
/// The same for usage, which is held against the model's own record of its pods.
std::string simulate_usage(std::uint64_t seed);

}  // namespace podpool::sim
