#include "pods/overlay.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace podpool {
namespace {

bool is_list_of_named(const Json& value) {
  const auto has_name = [](const Json& item) { return item.contains("name"); };
  return value.is_array() && !value.empty() && std::ranges::all_of(value, has_name);
}

}  // namespace

Json laid_over(Json base, const Json& top) {
  if (base.is_object() && top.is_object()) {
    // A variable has one or the other.
    if (top.contains("value")) base.erase("valueFrom");
    if (top.contains("valueFrom")) base.erase("value");
    for (const auto& [key, value] : top.items()) {
      base[key] = laid_over(std::move(base[key]), value);
      if (value.is_null()) base.erase(key);
    }
    return base;
  }
  if (!is_list_of_named(base) || !is_list_of_named(top)) return top;
  for (const Json& item : top) {
    const auto is_namesake = [&](const Json& other) { return other.at("name") == item.at("name"); };
    if (const auto found = std::ranges::find_if(base, is_namesake); found != base.end()) {
      *found = laid_over(std::move(*found), item);
    } else {
      base.push_back(item);
    }
  }
  return base;
}

}  // namespace podpool
