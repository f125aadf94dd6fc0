#include "profiles/profile.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <deque>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "input/names.hpp"
#include "profiles/owner_names.hpp"

namespace podpool {
namespace {

constexpr const char* sample_owner = "sample";

Fillings fillings_of(const Profile& profile, const ParameterValues& values,
                     const std::string& owner) {
  Fillings fillings{{"owner", {owner}},
                    {"owner.slug", {slug_of(owner)}},
                    {"owner.escaped", {escaped_name_of(owner)}}};
  for (const Parameter& parameter : profile.parameters) {
    const bool has_value = parameter.type != Parameter::Type::env;
    fillings[parameter.name] = {has_value ? values.at(parameter.name) : "", parameter.type};
  }
  return fillings;
}

PoolSpec fill(const Profile& profile, const std::string& name, const ParameterValues& values,
              const std::string& owner, Filling filling) {
  const Fillings fillings = fillings_of(profile, values, owner);
  const auto filled_in = [&](const Document& text) {
    return fill_placeholders(text.root(), fillings, filling);
  };
  const Document pool = filled_in(profile.pool);
  std::optional<Document> file;
  if (profile.template_file) file = filled_in(*profile.template_file);
  std::deque<Document> chosen;
  std::vector<Field> overlays;
  for (const Parameter& parameter : profile.parameters) {
    if (parameter.named_choices.empty()) continue;
    const Choice& choice = *parameter.named_choices.at(values.at(parameter.name));
    overlays.push_back(chosen.emplace_back(filled_in(choice.overlay)).root());
  }
  PoolSpec spec = read_pool(name, pool.root(), profile.setting, file ? &*file : nullptr, overlays);
  spec.policy.idle_timeout = profile.idle_timeout;
  Json typed = Json::object();
  for (const Parameter& parameter : profile.parameters) {
    if (parameter.type != Parameter::Type::env)
      typed[parameter.name] = parameter.typed(values.at(parameter.name));
  }
  spec.parameters_json = to_text(typed);
  return spec;
}

/// In the finished pods, because a variant or a variable can bring the two together.
void refuse_shell_text(const Field& field, const PoolSpec& pool) {
  for (const auto& pod : pool.all_templates()) {
    const std::string found = placeholder_in_shell_text(pod.json());
    if (!found.empty()) field.fail(fmt::format("{} {}", found, shell_text_remedy));
  }
}

PoolSpec checked_sample(const Field& field, const Profile& profile, const ParameterValues& values) {
  refuse_shell_text(field,
                    fill(profile, profile.name, values, sample_owner, Filling::keep_commands));
  return fill(profile, profile.name, values, sample_owner, Filling::all);
}

std::vector<Document*> documents_of(Profile& profile) {
  std::vector<Document*> documents{&profile.pool};
  if (profile.template_file) documents.push_back(&*profile.template_file);
  for (const Parameter& parameter : profile.parameters) {
    for (const auto& entry : parameter.named_choices) documents.push_back(&entry.second->overlay);
  }
  return documents;
}

void read_lifetime(const Field& field, Profile& profile) {
  const auto read = [](const Field& given) {
    if (given.duration() < 1s) given.fail("must be at least 1s");
    return std::chrono::ceil<std::chrono::seconds>(given.duration());
  };
  if (field["expireAfter"]) profile.expire_after = read(field["expireAfter"]);
  if (field["scheduler"] && !field["idleTimeout"]) profile.idle_timeout = hosted_idle_timeout;
  if (const Field given = field["idleTimeout"];
      given && given.json() != false && given.duration() != 0s) {
    profile.idle_timeout = read(given);
  }
}

void read_parameters(const Field& field, Profile& profile) {
  for (const auto& [key, entry] : field.entries()) {
    Parameter parameter = read_parameter(key, entry);
    if (parameter.type == Parameter::Type::env && profile.env_parameter() != nullptr) {
      entry.fail("a profile can have one parameter of the type env");
    }
    profile.parameters.push_back(std::move(parameter));
  }
}

}  // namespace

const Parameter* Profile::env_parameter() const {
  const auto found = std::ranges::find(parameters, Parameter::Type::env, &Parameter::type);
  return found == parameters.end() ? nullptr : &*found;
}

std::optional<std::string> Profile::find_forbidden_choice(const ParameterValues& values,
                                                          const User& user) const {
  for (const Parameter& parameter : parameters) {
    const auto value = values.find(parameter.name);
    const auto choice = value == values.end() ? parameter.named_choices.end()
                                              : parameter.named_choices.find(value->second);
    if (choice != parameter.named_choices.end() && !choice->second->audience.includes(user)) {
      return parameter.name + "=" + choice->first;
    }
  }
  return std::nullopt;
}

Result<ParameterValues> Profile::complete(const ParameterValues& given, const User& user) const {
  std::vector<std::string_view> names;
  std::ranges::transform(parameters, std::back_inserter(names), &Parameter::name);
  for (const auto& entry : given) {
    if (std::ranges::count(names, entry.first) > 0) continue;
    return Error{fmt::format("parameters.{}: profile '{}' has no such parameter; it has {}",
                             shorten(entry.first, 80), name,
                             names.empty() ? "none" : fmt::to_string(fmt::join(names, ", ")))};
  }
  ParameterValues values;
  for (const Parameter& declared : parameters) {
    const Parameter parameter = declared.for_user(user);
    const auto found = given.find(parameter.name);
    if (parameter.type == Parameter::Type::env && found == given.end()) continue;
    Result<std::string> value = Error{"is required, and must be " + parameter.allowed()};
    if (parameter.fallback) value = *parameter.fallback;
    if (found != given.end()) value = parameter.check(found->second);
    if (!value) {
      const std::string source =
          fmt::format(" (if none was given, it is ${})", parameter.default_from);
      return value.error().during("parameters." + parameter.name +
                                  (parameter.default_from.empty() ? "" : source));
    }
    values[parameter.name] = std::move(*value);
  }
  return values;
}

Resources Profile::sample_requests(ParameterValues values) const {
  if (choice_samples.empty()) return sample.pod_requests;
  for (const Parameter& parameter : parameters) {
    if (parameter.named_choices.empty()) values[parameter.name] = parameter.sample();
  }
  const auto chosen = pool_for(name, values, sample_owner);
  return (chosen ? *chosen : sample).pod_requests;
}

Result<PoolSpec> Profile::pool_for(const std::string& pool_name, const ParameterValues& values,
                                   const std::string& owner) const {
  const auto is_named = [](const Parameter& parameter) { return !parameter.named_choices.empty(); };
  return read_input([&] {
    // Each choice was tried alone, but one can bring a shell and another its script.
    if (std::ranges::count_if(parameters, is_named) > 1) {
      refuse_shell_text(pool.root(), fill(*this, pool_name, values, owner, Filling::keep_commands));
    }
    return fill(*this, pool_name, values, owner, Filling::all);
  });
}

Profile read_profile(const std::string& name, const Field& field, const PoolSetting& setting) {
  if (!is_dns_label(name)) {
    field.fail("a profile's name is 1 to 63 lower-case letters, digits and inner dashes");
  }
  if (field["selector"]) field["selector"].fail("each pool of a profile gets one of its own");
  Profile profile{.name = name,
                  .description = field["description"].text_or(""),
                  .audience = read_audience(field),
                  .setting = setting,
                  .pool = field.copy({}, {"description", "users", "groups", "expireAfter",
                                          "idleTimeout", "parameters"})};
  read_lifetime(field, profile);
  if (const Field file = field["templateFile"]) {
    profile.template_file = file.value_of(read_input([&] { return Document::load(file.path()); }));
  }

  read_parameters(field["parameters"], profile);

  ParameterValues samples;
  for (const Parameter& parameter : profile.parameters)
    samples[parameter.name] = parameter.sample();
  profile.sample = checked_sample(field, profile, samples);
  for (const Parameter& parameter : profile.parameters) {
    for (const auto& entry : parameter.named_choices) {
      ParameterValues values = samples;
      values[parameter.name] = entry.first;
      profile.choice_samples[parameter.name + "=" + entry.first] =
          checked_sample(field, profile, values);
    }
  }
  for (Document* document : documents_of(profile)) {
    for (const char* placeholder : {"owner", "owner.slug", "owner.escaped"}) {
      if (!samples.contains(placeholder) && has_placeholder(document->root(), placeholder))
        profile.owner_placeholders.insert(placeholder);
    }
    document->forget_place();  // Any later error goes to a user.
  }
  return profile;
}

}  // namespace podpool
