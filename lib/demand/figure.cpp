#include "demand/figure.hpp"

#include <fmt/core.h>

#include <charconv>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include "base/text.hpp"

namespace podpool {
namespace {

constexpr std::size_t max_error_bytes = 300;

DemandFailure no_number(std::string why) {
  return {DemandFailure::Kind::no_number, std::move(why)};
}

/// Its text is not quoted, since a wrong pointer may lead to a secret.
Figure figure_in(const Json& value, std::string_view place) {
  double figure = 0;
  if (value.is_string()) {
    const std::string_view text = trim(value.get_ref<const std::string&>());
    const std::string_view digits = text.substr(text.starts_with('+') ? 1 : 0);
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), figure);
    if (error != std::errc() || end != digits.end())
      return no_number(fmt::format("{} is text, and not a number", place));
  } else if (value.is_number()) {
    figure = value.get<double>();
  } else if (value.is_null()) {
    return no_number(fmt::format("{} is missing", place));
  } else {
    return no_number(fmt::format("{} is a JSON {}, and not a number", place, value.type_name()));
  }
  if (std::isnan(figure)) return no_number(fmt::format("{} is NaN", place));
  // Beyond these bounds it is a sign of "unknown", or a counter that has wrapped.
  if (figure < 0 || figure > static_cast<double>(max_exact_integer))
    return no_number(fmt::format("{} is {}, which counts nothing", place, figure));
  return figure + 0.0;  // Not -0.
}

DemandFailure refusal_with(int status) {
  using enum DemandFailure::Kind;
  const std::string answered = fmt::format("it answered {}", status);
  if (status == 401 || status == 403)
    return {credentials, answered + ", and wants other credentials"};
  return {bad_status, status / 100 == 3 ? answered + ", and no redirect is followed" : answered};
}

Result<Json, DemandFailure> json_in(const Fetched& fetched) {
  if (!fetched) return fetched.error();
  if (fetched->status / 100 != 2) return refusal_with(fetched->status);
  auto json = parse_json(fetched->body);
  if (!json) return no_number("its answer is not JSON");
  return std::move(*json);
}

std::string quoted_words(const Json& json, std::string_view pointer) {
  return printable(shorten(text_at(json, pointer), max_error_bytes));
}

Figure figure_from_prometheus(const Fetched& fetched) {
  if (fetched && (fetched->status == 400 || fetched->status == 422 || fetched->status == 503)) {
    const auto refusal = parse_json(fetched->body);
    DemandFailure failure = refusal_with(fetched->status);
    if (refusal) failure.message = joined(failure.message, quoted_words(*refusal, "/error"));
    return failure;
  }
  const auto json = json_in(fetched);
  if (!json) return json.error();
  // Such as that a store did not answer, so that the sum is too low.
  if (!value_at(*json, "/warnings").empty())
    return no_number("it doubts its own result: " + quoted_words(*json, "/warnings/0"));
  const std::string type = text_at(*json, "/data/resultType");
  const Json& result = value_at(*json, "/data/result");
  if (type == "scalar") return figure_in(value_at(result, "/1"), "the result");
  if (type.empty()) return no_number("its answer is not that of Prometheus's API");
  if (type != "vector") return no_number("the query must give an instant vector or a scalar");
  if (result.empty()) return no_number("the query gives no series");
  if (result.size() > 1)
    return no_number(fmt::format("the query gives {} series; put sum() around it", result.size()));
  return figure_in(value_at(result, "/0/value/1"), "the result");
}

}  // namespace

Figure figure_at(const Fetched& fetched, const std::string& pointer, Booleans booleans) {
  const auto json = json_in(fetched);
  if (!json) return json.error();
  const std::string place = pointer.empty() ? "its answer" : printable(pointer);
  try {
    const Json& value = value_at(*json, pointer);
    if (value.is_boolean() && booleans == Booleans::are_numbers) return value == true ? 1.0 : 0.0;
    return figure_in(value, place);
  } catch (const Json::exception&) {  // For a position that no list can have.
    return figure_in(nullptr, place);
  }
}

Figure figure_of(const Demand& demand, const Fetched& fetched) {
  Figure figure = demand.source == Demand::Source::http
                      ? figure_at(fetched, demand.pointer, Booleans::are_refused)
                      : figure_from_prometheus(fetched);
  if (figure) return figure;
  return DemandFailure{
      figure.error().kind,
      fmt::format("no figure from {}: {}", demand.fetch.origin, figure.error().message)};
}

int workers_for(double figure, double per_worker) {
  // So that 2.1 / 0.3 is 7.
  const double workers = std::ceil(figure / per_worker * (1 - 1e-12));
  return static_cast<int>(std::min<double>(workers, std::numeric_limits<int>::max()));
}

}  // namespace podpool
