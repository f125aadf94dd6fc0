#include "profiles/parameter.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <re2/re2.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.hpp"

namespace podpool {
namespace {

using Type = Parameter::Type;

constexpr std::size_t max_value_bytes = 1024;

struct Kind {
  std::string_view name;
  std::string_view description;
  std::string_view sample;
};

constexpr auto kinds = std::to_array<Kind>({
    {"string", "one line of text", "sample"},
    {"integer", "a whole number", "1"},
    {"quantity", "a quantity like 500m or 4Gi", "1"},
    {"address", "an address like tcp://HOST:PORT", "tcp://192.0.2.1:8786"},
});

const Kind& kind_of(Type type) { return kinds.at(static_cast<std::size_t>(type)); }

/// For the types that have an order.
std::optional<std::int64_t> magnitude(Type type, std::string_view text) {
  if (type == Type::integer) {
    const auto number = parse_integer<std::int64_t>(text);
    const bool exact = number && *number >= -max_exact_integer && *number <= max_exact_integer;
    return exact ? number : std::nullopt;
  }
  const auto quantity = Quantity::parse(text);
  return quantity ? std::optional(quantity->milli) : std::nullopt;
}

std::optional<std::string> spelling(Type type, std::string_view text) {
  static const RE2 address(R"(([a-z]+://)?([[:alnum:]][\w.-]*|\[[[:xdigit:]:.]+\]):(\d{1,5}))");
  if (text.size() > max_value_bytes || printable(text) != text) return std::nullopt;
  if (type == Type::string) return std::string(text);
  if (type == Type::address) {
    int port = 0;
    const bool valid = RE2::FullMatch(std::string(text), address, nullptr, nullptr, &port);
    return valid && port > 0 && port <= 65535 ? std::optional(std::string(text)) : std::nullopt;
  }
  const auto amount = magnitude(type, text);
  if (!amount) return std::nullopt;
  return type == Type::integer ? std::to_string(*amount) : Quantity{*amount}.text();
}

std::optional<std::string> read_bound(const Field& field, Type type) {
  if (!field) return std::nullopt;
  if (type != Type::integer && type != Type::quantity) {
    field.fail("goes only with the types integer and quantity");
  }
  return field.value_of(Parameter{.type = type}.check(read_parameter_value(field)));
}

std::shared_ptr<const RE2> read_pattern(const Field& field) {
  auto pattern = std::make_shared<const RE2>(field.text(), RE2::Quiet);
  if (!pattern->ok()) field.fail("is not a valid RE2 pattern: " + pattern->error());
  return pattern;
}

}  // namespace

std::string_view name_of(Type type) { return kind_of(type).name; }

Result<std::string> Parameter::check(std::string_view value) const {
  const auto text = spelling(type, value);
  const bool is_allowed = text && (!min || magnitude(type, *min) <= magnitude(type, *text)) &&
                          (!max || magnitude(type, *text) <= magnitude(type, *max)) &&
                          (choices.empty() || std::ranges::count(choices, *text) > 0) &&
                          (!pattern || RE2::FullMatch(*text, *pattern));
  if (is_allowed) return *text;
  if (value.size() > max_value_bytes) {
    return Error{fmt::format("must be at most {} bytes long", max_value_bytes)};
  }
  return Error{"must be " + allowed()};
}

std::string Parameter::allowed() const {
  if (!choices.empty()) return fmt::format("one of {}", fmt::join(choices, ", "));
  std::string text(kind_of(type).description);
  if (min) text += ", at least " + *min;
  if (max) text += ", at most " + *max;
  if (pattern) text += " that matches " + pattern->pattern();
  return text;
}

std::string Parameter::pattern_text() const { return pattern ? pattern->pattern() : ""; }

std::string Parameter::sample() const {
  if (fallback) return *fallback;
  if (!choices.empty()) return choices.front();
  return max.value_or(min.value_or(std::string(kind_of(type).sample)));
}

std::string read_parameter_value(const Field& field) {
  const auto spelt = read_input([&] { return field.text(); });
  if (spelt) return *spelt;
  if (!field || field.json().is_structured()) field.fail("must be text or a number");
  return field.json().dump();
}

Parameter read_parameter(const std::string& name, const Field& field) {
  if (!RE2::FullMatch(name, R"([A-Za-z]\w{0,62})")) {
    field.fail("a parameter's name is a letter, and then letters, digits and underscores");
  }
  field.allow_keys({"type", "description", "default", "min", "max", "choices", "pattern"});
  Parameter parameter{.name = name, .description = field["description"].text_or("")};
  if (field["type"]) {
    const std::string type = field["type"].one_of({"string", "integer", "quantity", "address"});
    parameter.type = static_cast<Type>(std::ranges::find(kinds, type, &Kind::name) - kinds.begin());
  }
  parameter.min = read_bound(field["min"], parameter.type);
  parameter.max = read_bound(field["max"], parameter.type);
  if (parameter.min && !parameter.check(*parameter.min)) field["min"].fail("must not exceed max");
  if (field["pattern"]) parameter.pattern = read_pattern(field["pattern"]);

  const auto checked = [&](const Field& given) {
    return given.value_of(parameter.check(read_parameter_value(given)));
  };
  std::vector<std::string> choices;
  std::ranges::transform(field["choices"].items(), std::back_inserter(choices), checked);
  if (field["choices"] && choices.empty()) field["choices"].fail("must list a value");
  parameter.choices = std::move(choices);
  if (field["default"]) parameter.fallback = checked(field["default"]);
  return parameter;
}

}  // namespace podpool
