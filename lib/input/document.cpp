#include "input/document.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>

#include "base/system.hpp"
#include "base/text.hpp"
#include "input/duration.hpp"
#include "input/names.hpp"
#include "input/yaml.hpp"

namespace podpool {
namespace {

constexpr std::size_t max_quoted_bytes = 80;

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (c == to[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

std::string advice(std::string_view wrong, std::initializer_list<std::string_view> choices) {
  if (choices.size() == 0) return "none is expected here";
  const std::string typed = to_lower(wrong.substr(0, max_quoted_bytes));
  const auto distance = [&](std::string_view to) { return edit_distance(typed, to_lower(to)); };
  const std::string_view nearest = std::ranges::min(choices, {}, distance);
  if (distance(nearest) <= std::max<std::size_t>(2, nearest.size() / 3)) {
    return fmt::format("did you mean '{}'?", nearest);
  }
  return fmt::format("expected one of {}", fmt::join(choices, ", "));
}

bool nests_within(const Json& json, int levels) {
  if (!json.is_structured()) return true;
  return levels > 0 && std::ranges::all_of(
                           json, [&](const Json& item) { return nests_within(item, levels - 1); });
}

/// Not structured unless the text is a JSON object or array.
Json json_with_comments(std::string_view text) {
  Json json = Json::parse(text, nullptr, false, true);
  if (!nests_within(json, max_nesting)) json = nullptr;
  return json;
}

}  // namespace

Document Document::load(const std::filesystem::path& path) {
  const auto text = read_file(path);
  if (!text) throw InputError(text.error().message);
  Document document = parse(*text, path.string());
  document.folder_ = std::filesystem::absolute(path).parent_path();
  return document;
}

Document Document::parse(std::string_view text, std::string name) {
  Document document = from_json(nullptr, std::move(name));
  const auto fault = read_yaml(text, *document.root_, document.origins_);
  // YAML would refuse JSON's surrogate pairs, and could take its comments for text.
  if (fault ? fault->is_syntax : !Json::accept(text)) {
    Json json = json_with_comments(text);
    if (json.is_structured()) return from_json(std::move(json), document.name_);
  }
  if (!fault) return document;
  throw InputError(fmt::format("{}:{}: {}", document.name_, fault->line, fault->cause));
}

Document Document::from_json(Json value, std::string name) {
  Document document;
  document.name_ = std::move(name);
  document.root_ = std::make_shared<Json>(std::move(value));
  return document;
}

Field Document::root() const& { return {*this, root_.get(), root_path_, origins_.empty() ? 0 : 1}; }

Field::Field(const Document& document, const Json* value, std::string key_path, int parent_line)
    : document_(&document), value_(value), key_path_(std::move(key_path)), line_(parent_line) {
  if (const auto origin = document.origins_.find(value); origin != document.origins_.end()) {
    origin_ = &origin->second;
    line_ = origin_->line;
  }
}

bool Field::present() const { return value_ != nullptr && !value_->is_null(); }
bool Field::is_mapping() const { return present() && value_->is_object(); }
bool Field::is_list() const { return present() && value_->is_array(); }

void Field::fail(std::string_view cause) const {
  std::string place = document_->name_;
  if (line_ > 0 && !place.empty()) place += fmt::format(":{}", line_);
  if (!place.empty()) place += ": ";
  if (!key_path_.empty()) place += key_path_ + ": ";
  throw InputError(place.append(cause));
}

void Field::expected(std::string_view kind) const {
  if (!present()) fail(fmt::format("is required, and must be {}", kind));
  // The value itself is left out, as it may be a secret.
  std::string_view found = "text";
  if (value_->is_object()) found = "a mapping";
  if (value_->is_array()) found = "a list";
  if (value_->is_number()) found = "a number";
  if (value_->is_boolean()) found = "true or false";
  fail(fmt::format("must be {}, not {}", kind, found));
}

Field Field::operator[](std::string_view key) const {
  const Json* child = nullptr;
  if (present()) {
    if (!is_mapping()) expected("a mapping");
    if (const auto found = value_->find(key); found != value_->end()) child = &*found;
  }
  std::string path = key_path_.empty() ? "" : key_path_ + ".";
  return {*document_, child, path.append(shorten(key, max_quoted_bytes)), line_};
}

Field Field::item(std::size_t index) const {
  return {*document_, &(*value_)[index], fmt::format("{}[{}]", key_path_, index), line_};
}

std::vector<Field> Field::items() const {
  std::vector<Field> fields;
  if (!present()) return fields;
  if (!is_list()) expected("a list");
  for (std::size_t i = 0; i < value_->size(); ++i) fields.push_back(item(i));
  return fields;
}

std::vector<std::pair<std::string, Field>> Field::entries() const {
  std::vector<std::pair<std::string, Field>> fields;
  if (!present()) return fields;
  if (!is_mapping()) expected("a mapping");
  for (const auto& entry : value_->items()) fields.emplace_back(entry.key(), (*this)[entry.key()]);
  return fields;
}

void Field::allow_keys(std::initializer_list<std::string_view> keys) const {
  if (!present()) return;
  if (!is_mapping()) expected("a mapping");
  for (const auto& entry : value_->get_ref<const Json::object_t&>()) {
    // Keys that start with `x-` are free, as a home for YAML anchors.
    if (std::ranges::find(keys, entry.first) == keys.end() && !entry.first.starts_with("x-")) {
      (*this)[entry.first].fail("unknown key; " + advice(entry.first, keys));
    }
  }
}

std::string Field::text() const {
  if (present() && value_->is_string()) return value_->get<std::string>();
  if (present() && origin_ != nullptr && !origin_->spelling.empty()) return origin_->spelling;
  expected("text");
}

std::string Field::text_or(std::string_view fallback) const {
  return present() ? text() : std::string(fallback);
}

std::string Field::one_of(std::initializer_list<std::string_view> choices) const {
  std::string choice = text();
  if (std::ranges::find(choices, choice) != choices.end()) return choice;
  fail(fmt::format("unknown value '{}'; {}", shorten(choice, max_quoted_bytes),
                   advice(choice, choices)));
}

std::string Field::dns_label() const {
  std::string name = text();
  if (is_dns_label(name)) return name;
  fail(fmt::format("'{}' must be 1 to 63 lower-case letters, digits and inner dashes",
                   shorten(name, max_quoted_bytes)));
}

std::vector<std::string> Field::texts() const {
  std::vector<std::string> values;
  if (!present()) return values;
  if (!is_list()) expected("a list of strings");
  values.reserve(value_->size());
  for (const Json& value : *value_) {
    values.push_back(value.is_string() ? value.get<std::string>() : item(values.size()).text());
  }
  return values;
}

std::map<std::string, std::string> Field::text_map() const {
  std::map<std::string, std::string> values;
  for (const auto& [key, field] : entries()) values[key] = field.text_or("");
  return values;
}

std::map<std::string, std::string> Field::labels() const {
  auto values = text_map();
  for (const auto& [key, value] : values) {
    if (!is_label_key(key)) (*this)[key].fail("is not a valid label key");
    if (!is_label_value(value)) {
      (*this)[key].fail("must be at most 63 letters, digits and inner '-', '_' or '.'");
    }
  }
  return values;
}

std::int64_t Field::integer(std::int64_t least, std::int64_t most) const {
  if (!present() || !value_->is_number()) expected("a whole number");
  const auto number = value_->get<double>();
  if (number != std::floor(number) || number < static_cast<double>(least) ||
      number > static_cast<double>(most)) {
    fail(fmt::format("must be a whole number from {} to {}, not {}", least, most, value_->dump()));
  }
  return value_->get<std::int64_t>();
}

int Field::count(int least, int most) const { return static_cast<int>(integer(least, most)); }

bool Field::boolean() const {
  if (!present() || !value_->is_boolean()) expected("true or false");
  return value_->get<bool>();
}

bool Field::boolean_or(bool fallback) const { return present() ? boolean() : fallback; }

Duration Field::duration() const {
  return value_of(parse_duration(present() && value_->is_number() ? value_->dump() : text()));
}

Quantity Field::quantity() const {
  return value_of(Quantity::parse(present() && value_->is_number() ? value_->dump() : text()));
}

std::filesystem::path Field::path() const {
  const std::string name = text();
  if (name.empty()) fail("must not be empty");
  return document_->folder_ / name;
}

Document Field::copy(const Rewrite& rewrite,
                     std::initializer_list<std::string_view> without_keys) const {
  Document document = Document::from_json(Json::object(), document_->name_);
  document.root_path_ = key_path_;
  document.folder_ = document_->folder_;
  document.origins_[document.root_.get()].line = line_;
  for (const auto& [key, field] : entries()) {
    if (std::ranges::count(without_keys, key) > 0) continue;
    std::vector keys{key};
    field.copy_to((*document.root_)[key], document, rewrite, keys);
  }
  return document;
}

void Field::copy_to(Json& target, Document& document, const Rewrite& rewrite,
                    std::vector<std::string>& keys) const {
  Document::Origin origin = origin_ == nullptr ? Document::Origin{line_} : *origin_;
  if (is_mapping()) {
    target = Json::object();
    for (const auto& [key, field] : entries()) {
      keys.push_back(key);
      field.copy_to(target[key], document, rewrite, keys);
      keys.pop_back();
    }
  } else if (is_list()) {
    // At its full size first, because origins go by address.
    target = Json::array_t(value_->size());
    for (std::size_t i = 0; i < value_->size(); ++i) {
      item(i).copy_to(target[i], document, rewrite, keys);
    }
  } else if (auto fresh = rewrite && value_->is_string() ? rewrite(*this, keys) : std::nullopt) {
    target = std::move(*fresh);
    origin.spelling = target.is_string() ? "" : target.dump();
  } else {
    target = *value_;
  }
  document.origins_[&target] = std::move(origin);
}

const Json& Field::json() const {
  if (!present()) fail("is required");
  return *value_;
}

}  // namespace podpool
