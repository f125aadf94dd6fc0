#pragma once

#include "demand/demand.hpp"

/// From what a source answered to a number of workers. Nothing that is in doubt becomes a number.
namespace podpool {

using Figure = Result<double, DemandFailure>;

enum class Booleans : std::uint8_t { are_refused, are_numbers };

/// The number at `pointer`, which may be in a string.
Figure figure_at(const Fetched& fetched, const std::string& pointer, Booleans booleans);

/// A failure names the source's host.
Figure figure_of(const Demand& demand, const Fetched& fetched);

int workers_for(double figure, double per_worker);

}  // namespace podpool
