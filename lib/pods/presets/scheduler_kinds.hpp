#pragma once

#include <string>
#include <vector>

#include "base/json.hpp"
#include "pods/pool_spec.hpp"

namespace podpool {

/// What a scheduler's `kind` saves its operator from writing.
struct SchedulerPreset {
  std::string scheme;  // Of its address, with `://`.
  int port = 0;
  std::vector<std::string> args;
  /// For the scheduler and the workers, as names and values that may refer to podpool's own.
  std::vector<std::pair<std::string, std::string>> variables;
};

const SchedulerPreset& preset_of(SchedulerKind kind);

/// They win over the template's, since the pool cannot work with others.
void add_preset_variables(Json& pod_template, SchedulerKind kind);

}  // namespace podpool
