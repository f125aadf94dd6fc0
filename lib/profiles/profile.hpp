#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "pods/pool_reader.hpp"
#include "profiles/placeholders.hpp"

namespace podpool {

/// A pool with blanks in it, from which users make pools of their own.
struct Profile {
  std::string name;
  std::string description;
  std::optional<std::set<std::string>> users;  // Unset: all.
  std::chrono::seconds expire_after = 5min;
  std::vector<Parameter> parameters;
  /// With the defaults, and stand-ins for the values that are required.
  PoolSpec sample;
  PoolSetting setting;
  Document pool;
  std::optional<Document> template_file;

  /// `user` is empty for an operator.
  [[nodiscard]] bool admits(const std::string& user) const {
    return user.empty() || !users || users->contains(user);
  }

  /// Checks what a caller gave, and adds the defaults. An error names the parameter.
  [[nodiscard]] Result<ParameterValues> complete(const ParameterValues& given) const;
  /// The pool for values that `complete` returned.
  [[nodiscard]] Result<PoolSpec> pool_for(const std::string& pool_name,
                                          const ParameterValues& values) const;
};

/// Throws InputError.
Profile read_profile(const std::string& name, const Field& field, const PoolSetting& setting);

}  // namespace podpool
