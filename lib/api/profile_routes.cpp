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
    if (parameter.type == Parameter::Type::integer) return std::stoll(*text);
    return *text;
  };
  Json json{{"type", name_of(parameter.type)},
            {"description", parameter.description},
            {"required", !parameter.fallback},
            {"default", typed(parameter.fallback)},
            {"min", typed(parameter.min)},
            {"max", typed(parameter.max)},
            {"pattern", nullptr},
            {"choices", Json::array()},
            {"allowed", parameter.allowed()}};
  if (parameter.pattern) json["pattern"] = parameter.pattern_text();
  for (const std::string& choice : parameter.choices) json["choices"].push_back(typed(choice));
  return json;
}

Json profile_json(const Profile& profile) {
  Json json{{"name", profile.name},
            {"description", profile.description},
            {"mode", name_of(profile.sample.policy.mode)},
            {"max", profile.sample.policy.max},
            {"expireAfterSeconds", profile.expire_after.count()},
            {"parameters", Json::object()}};
  for (const Parameter& parameter : profile.parameters) {
    json["parameters"][parameter.name] = parameter_json(parameter);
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
  body.allow_keys({"profile", "parameters", "secrets"});
  PoolRequest request{{.profile = body["profile"].text()}, read_secrets(body["secrets"])};
  Order& order = request.order;
  for (const Grant& grant : call.grants) {
    if (!grant.read_only && !grant.user.empty()) order.owner = grant.user;
  }
  for (const auto& [name, value] : body["parameters"].entries()) {
    order.parameters[name] = read_parameter_value(value);
  }
  for (const auto& entry : request.secrets) order.secret_names.push_back(entry.first);
  if (!request.secrets.empty()) {
    order.secrets_digest = net::to_hex(net::sha256(to_text(Json(request.secrets))));
  }
  return request;
}

void end_pool(const Call& call, PoolController& pool, const Respond& respond) {
  UserPool* user_pool = call.services->instance.fleet()->user_pool(pool.spec().name);
  if (user_pool == nullptr) {
    return respond(problem(
        409, fmt::format("pool '{}' is in the configuration; remove it there", pool.spec().name)));
  }
  user_pool->end([&pool, respond](const std::optional<Refusal>& refusal) {
    respond(refusal ? problem(*refusal) : json_response(status_json(pool)));
  });
}

}  // namespace

Async<net::Response> list_profiles(Call call) {
  Json profiles = Json::array();
  for (const Profile& profile : call.services->instance.spec().profiles) {
    const auto may_use = [&](const Grant& grant) {
      return !grant.pools && profile.admits(grant.user);
    };
    if (std::ranges::any_of(call.grants, may_use)) profiles.push_back(profile_json(profile));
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
