#include "profiles/parameter.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <re2/re2.h>

#include <algorithm>
#include <cmath>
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
    {"number", "a number", "1"},
    {"boolean", "true or false", "false"},
    {"env", "a mapping of variables", ""},
});

const Kind& kind_of(Type type) { return kinds.at(static_cast<std::size_t>(type)); }

/// Kubernetes' spelling, or Dask's: `4GiB`, `4 GB`.
std::optional<Quantity> parse_size(std::string_view text) {
  static const RE2 in_bytes(R"((?i)([\d.]+) *(?:([kmgtp])(i?))?b)");
  // With no `b`, an `m` alone is Kubernetes' thousandth.
  static const RE2 without_b(R"(([\d.]+) *([gtp]|[kmgtp]i)())");
  static const RE2 with_space(R"(([\d.]+) +(\w+))");
  const std::string given(trim(text));
  std::string number;
  std::string prefix;
  std::string binary;
  const bool is_bytes = RE2::FullMatch(given, in_bytes, &number, &prefix, &binary) ||
                        RE2::FullMatch(given, without_b, &number, &prefix, &binary);
  if (is_bytes && !prefix.empty()) {
    prefix = to_lower(prefix + binary);
    if (prefix != "k") prefix.front() = static_cast<char>(std::toupper(prefix.front()));
  } else if (!is_bytes && !RE2::FullMatch(given, with_space, &number, &prefix)) {
    number = given;
  }
  const auto quantity = Quantity::parse(number + prefix);
  if (!quantity) return std::nullopt;
  return is_bytes ? Quantity{quantity->units() * 1000} : *quantity;
}

/// For the types that have an order.
std::optional<long double> magnitude(Type type, std::string_view text) {
  if (type == Type::quantity) {
    const auto quantity = parse_size(text);
    return quantity ? std::optional<long double>(quantity->milli) : std::nullopt;
  }
  std::optional<long double> number = parse_integer<std::int64_t>(text);
  double real = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), real);
  if (type == Type::number && error == std::errc() && end == text.data() + text.size())
    number = real;
  return number && std::abs(*number) <= max_exact_integer ? number : std::nullopt;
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
  if (type == Type::boolean) {
    std::string word = to_lower(text);
    return word == "true" || word == "false" ? std::optional(std::move(word)) : std::nullopt;
  }
  const auto amount = magnitude(type, text);
  if (!amount || type == Type::env) return std::nullopt;
  if (type == Type::quantity) return parse_size(text)->text();
  return fmt::format("{}", static_cast<double>(*amount));
}

std::optional<std::string> read_bound(const Field& field, Type type) {
  if (!field) return std::nullopt;
  if (type != Type::integer && type != Type::quantity && type != Type::number) {
    field.fail("goes only with the types integer, number and quantity");
  }
  return field.value_of(Parameter{.type = type}.check(read_parameter_value(field)));
}

Choice read_choice(const Field& field) {
  field.allow_keys({"description", "users", "groups", "max", "worker", "template"});
  return {field["description"].text_or(""), read_audience(field),
          field.copy({}, {"description", "users", "groups"})};
}

void read_choices(const Field& field, Parameter& parameter) {
  std::vector<std::string> choices;
  if (field.is_mapping()) {
    const Parameter open = parameter;
    for (const auto& [name, entry] : field.entries()) {
      choices.push_back(entry.value_of(open.check(name)));
      parameter.named_choices.emplace(choices.back(), std::make_shared<Choice>(read_choice(entry)));
    }
  } else {
    for (const Field& item : field.items())
      choices.push_back(item.value_of(parameter.check(read_parameter_value(item))));
  }
  if (field && choices.empty()) field.fail("must list a value");
  parameter.choices = std::move(choices);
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
                          (!has_choices() || std::ranges::count(choices, *text) > 0) &&
                          (!pattern || RE2::FullMatch(*text, *pattern));
  if (is_allowed) return *text;
  if (value.size() > max_value_bytes) {
    return Error{fmt::format("must be at most {} bytes long", max_value_bytes)};
  }
  return Error{"must be " + allowed()};
}

std::string Parameter::allowed() const {
  if (has_choices() && choices.empty()) return "a choice that is for you, and none is";
  if (has_choices()) return fmt::format("one of {}", fmt::join(choices, ", "));
  std::string text(kind_of(type).description);
  if (min) text += ", at least " + *min;
  if (max) text += ", at most " + *max;
  if (pattern) text += " that matches " + pattern->pattern();
  return text;
}

std::string Parameter::pattern_text() const { return pattern ? pattern->pattern() : ""; }

Parameter Parameter::for_user(const User& user) const {
  Parameter own = *this;
  std::erase_if(own.choices, [&](const std::string& choice) {
    const auto named = named_choices.find(choice);
    return named != named_choices.end() && !named->second->audience.includes(user);
  });
  if (own.fallback && !own.check(*own.fallback)) own.fallback.reset();
  return own;
}

Json Parameter::typed(const std::string& value) const {
  const bool is_text = type != Type::integer && type != Type::number && type != Type::boolean;
  return is_text ? Json(value) : Json::parse(value);
}

std::string Parameter::sample() const {
  if (fallback) return *fallback;
  if (!choices.empty()) return choices.front();
  return max.value_or(min.value_or(std::string(kind_of(type).sample)));
}

std::string read_parameter_value(const Field& field) {
  const auto spelt = read_input([&] { return field.text(); });
  if (spelt) return *spelt;
  if (!field || field.json().is_structured()) field.fail("must be text, a number, true or false");
  return field.json().dump();
}

Parameter read_parameter(const std::string& name, const Field& field) {
  if (!RE2::FullMatch(name, R"([A-Za-z]\w{0,62})")) {
    field.fail("a parameter's name is a letter, and then letters, digits and underscores");
  }
  field.allow_keys(
      {"type", "description", "default", "min", "max", "choices", "pattern", "defaultFrom"});
  Parameter parameter{.name = name, .description = field["description"].text_or("")};
  if (field["type"]) {
    const std::string type = field["type"].one_of(
        {"string", "integer", "quantity", "address", "number", "boolean", "env"});
    parameter.type = static_cast<Type>(std::ranges::find(kinds, type, &Kind::name) - kinds.begin());
  }
  if (parameter.type == Type::env) {
    field.allow_keys({"type", "description"});
    return parameter;
  }
  parameter.min = read_bound(field["min"], parameter.type);
  parameter.max = read_bound(field["max"], parameter.type);
  if (parameter.min && !parameter.check(*parameter.min)) field["min"].fail("must not exceed max");
  if (field["pattern"]) parameter.pattern = read_pattern(field["pattern"]);

  read_choices(field["choices"], parameter);
  if (const Field given = field["default"])
    parameter.fallback = given.value_of(parameter.check(read_parameter_value(given)));
  parameter.default_from = field["defaultFrom"].text_or("");
  return parameter;
}

}  // namespace podpool
