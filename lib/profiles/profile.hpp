#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "pods/pool_reader.hpp"
#include "profiles/placeholders.hpp"

namespace podpool {

/// Nothing else would end a forgotten pool that hosts its scheduler.
inline constexpr Duration hosted_idle_timeout = 1h;

/// A pool with blanks in it, from which users make pools of their own.
struct Profile {
  std::string name;
  std::string description;
  Audience audience;
  std::chrono::seconds expire_after = 5min;
  std::optional<Duration> idle_timeout;
  std::vector<Parameter> parameters;
  std::set<std::string> owner_placeholders;  // Those that it uses.
  /// With the defaults, and stand-ins for the values that are required.
  PoolSpec sample;
  /// The same for each named choice, by `PARAMETER=CHOICE`.
  std::map<std::string, PoolSpec> choice_samples;
  PoolSetting setting;
  Document pool;
  std::optional<Document> template_file;

  /// Null if it has none.
  [[nodiscard]] const Parameter* env_parameter() const;

  /// Checks what a caller gave, and adds the defaults. An error names the parameter.
  [[nodiscard]] Result<ParameterValues> complete(const ParameterValues& given,
                                                 const User& user = {}) const;
  /// The first of these values that is a choice for others.
  [[nodiscard]] std::optional<std::string> find_forbidden_choice(const ParameterValues& values,
                                                                 const User& user) const;
  /// What a pod requests with the named choices among these values, and samples for the rest.
  [[nodiscard]] Resources sample_requests(ParameterValues values) const;
  /// The pool for values that `complete` returned.
  [[nodiscard]] Result<PoolSpec> pool_for(const std::string& pool_name,
                                          const ParameterValues& values,
                                          const std::string& owner) const;
};

/// Throws InputError.
Profile read_profile(const std::string& name, const Field& field, const PoolSetting& setting);

}  // namespace podpool
