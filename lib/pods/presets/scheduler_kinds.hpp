#pragma once

#include <string>
#include <vector>

#include "base/json.hpp"
#include "input/document.hpp"
#include "pods/pool_spec.hpp"

namespace podpool {

enum class SchedulerRole : std::uint8_t {
  holds_work,  // Workers connect to it, and are of no use once it has ended.
  only_sizes,  // It has no address, and another can take its place at any time.
};

/// What a scheduler's `kind` saves its operator from writing.
struct SchedulerPreset {
  SchedulerRole role = SchedulerRole::holds_work;
  std::string scheme;  // Of its address, with `://`.
  int port = 0;
  std::vector<std::string> args;
  /// For the scheduler and the workers, as names and values that may refer to podpool's own.
  std::vector<std::pair<std::string, std::string>> variables;
};

const SchedulerPreset& preset_of(SchedulerKind kind);

/// These take a pool's `scheduler`, and throw InputError.
SchedulerKind read_scheduler_kind(const Field& scheduler);
std::vector<std::string> read_scheduler_args(const Field& scheduler);

/// They win over the template's, since the pool cannot work with others.
void add_preset_variables(Json& pod_template, SchedulerKind kind);

}  // namespace podpool
