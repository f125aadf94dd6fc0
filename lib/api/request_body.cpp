#include "api/request_body.hpp"

#include <nlohmann/json.hpp>

#include "base/text.hpp"

namespace podpool::api {

Document read_body(std::string_view body) {
  if (trim(body).empty()) throw InputError("the body is empty; it must be a JSON object");
  // A parsed value takes many times the room of the shortest text for it.
  constexpr std::ptrdiff_t max_values = 1'000'000;
  if (std::ranges::count(body, ',') > max_values) {
    throw InputError("the body holds more than a million values");
  }
  auto json = parse_json(body);
  if (!json) throw InputError("the body is not valid JSON: " + json.error().message);
  if (!json->is_object()) throw InputError("the body must be a JSON object");
  return Document::from_json(std::move(*json), "");
}

}  // namespace podpool::api
