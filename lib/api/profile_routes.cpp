#include "api/profile_routes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "api/pool_action.hpp"
#include "api/pool_json.hpp"
#include "api/request_body.hpp"
#include "api/responses.hpp"
#include "control/instance.hpp"
#include "io/pending.hpp"
#include "pods/secrets.hpp"

namespace podpool::api {
namespace {

Json parameter_json(const Parameter& parameter) {
  const auto typed = [&](const std::optional<std::string>& text) -> Json {
    if (!text) return nullptr;
    return parameter.typed(*text);
  };
  const bool is_env = parameter.type == Parameter::Type::env;
  Json json{{"type", name_of(parameter.type)},
            {"description", parameter.description},
            {"required", !parameter.fallback && !is_env},
            {"default", typed(parameter.fallback)},
            {"min", typed(parameter.min)},
            {"max", typed(parameter.max)},
            {"pattern", nullptr},
            {"choices", Json::array()},
            {"choiceDescriptions", Json::object()},
            {"defaultFrom", nullptr},
            {"allowed", parameter.allowed()}};
  if (is_env) json["default"] = Json::object();
  if (!parameter.default_from.empty()) json["defaultFrom"] = parameter.default_from;
  if (parameter.pattern) json["pattern"] = parameter.pattern_text();
  for (const std::string& choice : parameter.choices) {
    json["choices"].push_back(typed(choice));
    const auto named = parameter.named_choices.find(choice);
    if (named != parameter.named_choices.end() && !named->second->description.empty())
      json["choiceDescriptions"][choice] = named->second->description;
  }
  return json;
}

Json profile_json(const Profile& profile, const User& user) {
  Json json{{"name", profile.name},
            {"description", profile.description},
            {"mode", name_of(profile.sample.policy.mode)},
            {"max", profile.sample.policy.max},
            {"expireAfterSeconds", profile.expire_after.count()},
            {"idleTimeoutSeconds", nullptr},
            {"schedulerKind", nullptr},
            {"parameters", Json::object()}};
  if (const auto kind = profile.sample.scheduler_kind()) json["schedulerKind"] = name_of(*kind);
  if (profile.idle_timeout) json["idleTimeoutSeconds"] = *profile.idle_timeout / 1s;
  for (const Parameter& parameter : profile.parameters) {
    json["parameters"][parameter.name] = parameter_json(parameter.for_user(user));
  }
  return json;
}

struct PoolRequest {
  Order order;
  Secrets secrets;
};

PoolRequest read_pool_request(const Call& call) {
  const Document document = read_body(call.body);
  const Field body = document.root();
  body.allow_keys({"profile", "parameters", "secrets", "key"});
  PoolRequest request{{.profile = body["profile"].text()}, {read_secret_files(body["secrets"])}};
  auto& [order, secrets] = request;
  for (const Grant& grant : call.grants) {
    if (!grant.read_only && !grant.user.empty()) order.owner = grant.user;
  }
  const std::string key = body["key"].text_or("");
  if (body["key"] && !is_valid_key(key))
    body["key"].fail("must be 16 to 256 printable ASCII characters, without spaces");
  if (body["key"]) order.key_digest = hex_digest_of(key);

  const Profile* profile = call.services->instance.spec().profile(order.profile);
  const Parameter* env = profile == nullptr ? nullptr : profile->env_parameter();
  for (const auto& [name, value] : body["parameters"].entries()) {
    if (env != nullptr && name == env->name) {
      secrets.variables = read_secret_variables(value);
    } else {
      // A mapping is wrong here. The profile says why, and names the parameters that it has.
      order.parameters[name] = value.is_mapping() ? "\n" : read_parameter_value(value);
    }
  }
  for (const auto& entry : secrets.files) order.secret_names.push_back(entry.first);
  for (const auto& entry : secrets.variables) order.variable_names.push_back(entry.first);
  // The salt is stored nowhere, so a reader of the record cannot try guesses at a short value.
  const std::string salt =
      key.empty() ? std::to_string(call.services->instance.fleet()->random()) : key;
  const Json whole = secrets.variables.empty()
                         ? Json(secrets.files)
                         : Json::array({secrets.files, secrets.variables, salt});
  if (!secrets.empty()) order.secrets_digest = hex_digest_of(to_text(whole));
  return request;
}

EndReason reason_given(const Call& call) {
  const auto given = call.query.find("reason");
  if (given == call.query.end()) return EndReason::deleted;
  for (const EndReason reason :
       {EndReason::deleted, EndReason::scheduler_closed, EndReason::program_ended}) {
    if (given->second == name_of(reason)) return reason;
  }
  throw InputError("reason: must be Deleted, SchedulerClosed or ProgramEnded");
}

void end_pool(const Call& call, PoolController& pool, const Respond& respond) {
  UserPool* user_pool = call.services->instance.fleet()->user_pool(pool.spec().name);
  if (user_pool == nullptr) {
    return respond(problem(
        409, fmt::format("pool '{}' is in the configuration; remove it there", pool.spec().name)));
  }
  const auto reason = reason_given(call);
  user_pool->end(reason, [&pool, respond](const std::optional<Refusal>& refusal) {
    respond(refusal ? problem(*refusal) : json_response(status_json(pool)));
  });
}

}  // namespace

Async<net::Response> list_profiles(Call call) {
  Json profiles = Json::array();
  Instance& instance = call.services->instance;
  for (const Profile& profile : instance.spec().profiles) {
    for (const Grant& grant : call.grants) {
      const User user = instance.fleet()->user(grant.user);
      if (grant.pools || !profile.audience.includes(user)) continue;
      profiles.push_back(profile_json(profile, user));
      if (const auto spare = instance.fleet()->spare().status_of(source_of_profile(profile.name)))
        profiles.back()["spare"] = Json::parse(spare_json(*spare));
      break;
    }
  }
  co_return json_response(R"({"profiles":)" + to_text(profiles) + "}");
}

Async<net::Response> put_pool(Call call) {
  auto request = read_input([&] { return read_pool_request(call); });
  if (!request) co_return problem(400, request.error().message);
  const Pending<net::Response> answer;
  const std::string& name = call.parameters.front();
  Fleet* fleet = call.services->instance.fleet();
  fleet->make_pool(name, std::move(request->order), std::move(request->secrets),
                   [fleet, name, respond = answer.callback()](const auto& claim) {
                     if (!claim) return respond(problem(claim.error()));
                     respond(json_response(status_json(*fleet->pools().at(name)),
                                           *claim == UserPool::Claim::made ? 201 : 200));
                   });
  auto response = co_await answer.take_by(never);
  co_return std::move(*response);
}

Async<net::Response> delete_pool(Call call) { return on_pool(std::move(call), end_pool); }

}  // namespace podpool::api
