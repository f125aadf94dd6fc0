#pragma once

#include <string>

#include "batch/run.hpp"

namespace podpool::cli {

std::string report_table(const batch::RunSpec& run, const batch::RunReport& report);
std::string report_json(const batch::RunSpec& run, const batch::RunReport& report);

/// What becomes of pods that could not be deleted.
std::string leftover_advice(const batch::RunSpec& run, const batch::RunReport& report);

}  // namespace podpool::cli
