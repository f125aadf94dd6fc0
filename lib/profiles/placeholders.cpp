#include "profiles/placeholders.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "pods/pod_builder.hpp"
#include "profiles/demand_values.hpp"

namespace podpool {
namespace {

using Keys = std::span<const std::string>;

const RE2& placeholder() {
  static const RE2 pattern(R"((\{\{\s*(owner\.\w+|[A-Za-z_][\w-]*)\s*\}\}))");
  return pattern;
}

std::string first_placeholder(const std::string& text) {
  std::string found;
  RE2::PartialMatch(text, placeholder(), &found);
  return found;
}

bool is_command(Keys keys) { return keys.back() == "command" || keys.back() == "args"; }

/// In the short form's mapping, or in a list of `name` and `value`.
bool is_variable(Keys keys) {
  if (keys.size() < 2 || keys[keys.size() - 2] != "env") return false;
  return keys.back() != "name";
}

/// Whether the kubelet expands `$(NAME)` here.
bool is_expanded(Keys keys) {
  if (is_variable(keys) || keys.back() == "subPathExpr") return true;
  return is_command(keys) && std::ranges::count(keys, "lifecycle") == 0;
}

void check_place(const Field& field, Keys keys, const std::string& found) {
  const bool is_own_key = keys.size() == 1;
  if (keys[0] == "busyProbe" ||
      (is_own_key && (keys[0] == "namespace" || keys[0] == "mode" || keys[0] == "templateFile"))) {
    field.fail("must be the same for every pool of the profile");
  }
  if (keys.back() == "initScript" || keys.back() == "shell") {
    field.fail(fmt::format("{} {}", found, shell_text_remedy));
  }
  static const RE2 after_dollar(R"((^|[^$])(\$\$)*\$(\([^)]*)?\{\{)");
  if (is_expanded(keys) && RE2::PartialMatch(field.text(), after_dollar)) {
    field.fail("a placeholder after `$`, or inside `$(...)`, would let a value name a variable");
  }
}

void refuse_in_keys(const Field& field) {
  for (const Field& item : field.is_list() ? field.items() : std::vector<Field>()) {
    refuse_in_keys(item);
  }
  if (!field.is_mapping()) return;
  for (const auto& [key, value] : field.entries()) {
    if (!first_placeholder(key).empty()) value.fail("a placeholder cannot stand in a key");
    refuse_in_keys(value);
  }
}

std::optional<Json> filled(const Field& field, Keys keys, const Fillings& fillings) {
  const std::string text = field.text();
  std::string result;
  re2::StringPiece rest(text);
  re2::StringPiece whole;
  std::string name;
  for (const char* from = rest.data(); RE2::FindAndConsume(&rest, placeholder(), &whole, &name);
       from = rest.data()) {
    const auto found = fillings.find(name);
    if (found == fillings.end()) {
      field.fail(
          fmt::format("{{{{{}}}}} is not among the profile's `parameters`, nor owner, owner.slug "
                      "or owner.escaped",
                      name));
    }
    const auto& [value, type] = found->second;
    if (type == Parameter::Type::env)
      field.fail(fmt::format("{{{{{}}}}} is secret, and reaches the pods by itself", name));
    result.append(from, whole.data());
    std::string escaped = is_expanded(keys) ? escape_expansion(value) : value;
    if (keys.front() == "demand") escaped = field.value_of(escape_for_demand(keys, result, value));
    if (Json typed = Parameter{.type = type}.typed(value);
        whole.size() == text.size() && !typed.is_string()) {
      return std::optional<Json>(std::in_place, std::move(typed));
    }
    result += escaped;
  }
  return std::optional<Json>(std::in_place, result.append(rest.data(), rest.size()));
}

/// The words that shells take as their scripts, one after another.
std::string scripts_in(const std::vector<std::string>& words) {
  static const RE2 shell(R"((.*/)?((a|ba|da|k|z|c|tc|fi)?sh|su|runuser))");
  static const RE2 takes_script(R"(-[[:alpha:]]*c[[:alpha:]]*)");
  static const RE2 takes_option_name(R"([-+][[:alpha:]]*[oO][[:alpha:]]*)");
  enum class Awaited : std::uint8_t { program, flag, script };
  Awaited awaited = Awaited::program;
  std::string scripts;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    if (awaited == Awaited::program) {
      if (RE2::FullMatch(word, shell)) awaited = Awaited::flag;
    } else if (word.starts_with('-') || word.starts_with('+')) {
      if (RE2::FullMatch(word, takes_script)) awaited = Awaited::script;
      if (RE2::FullMatch(word, takes_option_name)) ++i;
    } else if (awaited == Awaited::script) {
      scripts += word + "\n";
      awaited = Awaited::program;
    }
  }
  return scripts;
}

std::string find_in_scripts(const Json& json, Environment variables) {
  for (const Json& entry : value_at(json, "/env")) {
    variables[text_at(entry, "/name")] = expand_variables(text_at(entry, "/value"), variables);
  }
  std::vector<std::string> words;
  for (const char* list : {"/command", "/args"}) {
    for (const Json& word : value_at(json, list)) {
      words.push_back(expand_variables(text_at(word, ""), variables));
    }
  }
  std::string found = first_placeholder(scripts_in(words));
  for (const Json& child : json) {
    if (found.empty() && child.is_structured()) found = find_in_scripts(child, variables);
  }
  return found;
}

}  // namespace

Document fill_placeholders(const Field& field, const Fillings& fillings, Filling filling) {
  if (filling == Filling::keep_commands) refuse_in_keys(field);
  return field.copy([&](const Field& text, Keys keys) -> std::optional<Json> {
    const std::string found = first_placeholder(text.text());
    if (found.empty() || keys.front().starts_with("x-")) return std::nullopt;
    check_place(text, keys, found);
    auto result = filled(text, keys, fillings);
    const bool stays = filling == Filling::keep_commands && (is_command(keys) || is_variable(keys));
    if (stays) result.reset();
    return result;
  });
}

bool has_placeholder(const Field& field, std::string_view name) {
  const RE2 pattern(R"(\{\{\s*)" + RE2::QuoteMeta(std::string(name)) + R"(\s*\}\})");
  return RE2::PartialMatch(to_text(field.json()), pattern);
}

std::string placeholder_in_shell_text(const Json& pod_template) {
  return find_in_scripts(pod_template, {});
}

}  // namespace podpool
