#include "profiles/profile.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "input/names.hpp"

namespace podpool {
namespace {

PoolSpec fill(const Profile& profile, const std::string& name, const ParameterValues& values,
              Filling filling) {
  const Document pool = fill_placeholders(profile.pool.root(), profile.parameters, values, filling);
  if (!profile.template_file) return read_pool(name, pool.root(), profile.setting);
  const Document file =
      fill_placeholders(profile.template_file->root(), profile.parameters, values, filling);
  return read_pool(name, pool.root(), profile.setting, &file);
}

/// In the finished pods, because a variant or a variable can bring the two together.
void refuse_shell_text(const Field& field, const PoolSpec& pool) {
  auto templates = pool.variant_templates;
  templates.push_back(pool.pod_template);
  for (const auto& pod : templates) {
    const std::string found = placeholder_in_shell_text(*pod);
    if (!found.empty()) field.fail(fmt::format("{} {}", found, shell_text_remedy));
  }
}

}  // namespace

Result<ParameterValues> Profile::complete(const ParameterValues& given) const {
  std::vector<std::string_view> names;
  std::ranges::transform(parameters, std::back_inserter(names), &Parameter::name);
  for (const auto& entry : given) {
    if (std::ranges::count(names, entry.first) > 0) continue;
    return Error{fmt::format("parameters.{}: profile '{}' has no such parameter; it has {}",
                             shorten(entry.first, 80), name,
                             names.empty() ? "none" : fmt::to_string(fmt::join(names, ", ")))};
  }
  ParameterValues values;
  for (const Parameter& parameter : parameters) {
    const auto found = given.find(parameter.name);
    Result<std::string> value = Error{"is required, and must be " + parameter.allowed()};
    if (parameter.fallback) value = *parameter.fallback;
    if (found != given.end()) value = parameter.check(found->second);
    if (!value) return value.error().during("parameters." + parameter.name);
    values[parameter.name] = std::move(*value);
  }
  return values;
}

Result<PoolSpec> Profile::pool_for(const std::string& pool_name,
                                   const ParameterValues& values) const {
  return read_input([&] { return fill(*this, pool_name, values, Filling::all); });
}

Profile read_profile(const std::string& name, const Field& field, const PoolSetting& setting) {
  if (!is_dns_label(name)) {
    field.fail("a profile's name is 1 to 63 lower-case letters, digits and inner dashes");
  }
  if (field["selector"]) field["selector"].fail("each pool of a profile gets one of its own");
  Profile profile{.name = name,
                  .description = field["description"].text_or(""),
                  .setting = setting,
                  .pool = field.copy({}, {"description", "users", "expireAfter", "parameters"})};
  if (field.json().contains("users")) {
    // Commenting out the last entry must not open the profile to all.
    const auto users = field["users"].texts();
    profile.users.emplace(users.begin(), users.end());
  }
  if (const Field given = field["expireAfter"]) {
    if (given.duration() < 1s) given.fail("must be at least 1s");
    profile.expire_after = std::chrono::ceil<std::chrono::seconds>(given.duration());
  }
  if (const Field file = field["templateFile"]) {
    profile.template_file = file.value_of(read_input([&] { return Document::load(file.path()); }));
  }

  ParameterValues samples;
  for (const auto& [key, entry] : field["parameters"].entries()) {
    samples[key] = profile.parameters.emplace_back(read_parameter(key, entry)).sample();
  }
  refuse_shell_text(field, fill(profile, name, samples, Filling::keep_commands));
  profile.sample = fill(profile, name, samples, Filling::all);
  // Any later error goes to a user.
  profile.pool.forget_place();
  if (profile.template_file) profile.template_file->forget_place();
  return profile;
}

}  // namespace podpool
