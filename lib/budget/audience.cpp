#include "budget/audience.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace podpool {

bool Audience::includes(const User& user) const {
  if (user.name.empty() || (!users && !groups)) return true;
  const auto is_listed = [this](const std::string& group) { return groups->contains(group); };
  return (users && users->contains(user.name)) ||
         (groups && std::ranges::any_of(user.groups, is_listed));
}

Audience read_audience(const Field& field) {
  const auto read = [&](const char* key) -> std::optional<std::set<std::string>> {
    // Commenting out the last entry must not open it to all.
    if (!field.is_mapping() || !field.json().contains(key)) return std::nullopt;
    const auto names = field[key].texts();
    return std::set(names.begin(), names.end());
  };
  return {read("users"), read("groups")};
}

}  // namespace podpool
