#include "pool/intent_format.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>

#include "base/json.hpp"
#include "base/text.hpp"

namespace podpool {
namespace {

constexpr std::int64_t max_int = std::numeric_limits<int>::max();

Json encode_block(const Block& block) {
  Json json{{"pod", block.pod},
            {"hash", fmt::format("{:x}", block.command_hash)},
            {"since", to_millis(block.since)},
            {"state", name_of(block.state)},
            {"launched", block.launched()}};
  if (block.launch == Block::Launch::yielding) json["yielding"] = true;
  if (!block.command.empty()) json["command"] = block.command;
  if (block.exit_code) json["exitCode"] = *block.exit_code;
  if (!block.reason.empty()) json["reason"] = block.reason;
  if (block.end) json["end"] = name_of(*block.end);
  if (block.lease) json["lease"] = Json::array({block.lease->name, block.lease->duration.count()});
  return json;
}

std::int64_t number(const Json& value, std::string_view what, std::int64_t least,
                    std::int64_t most) {
  if (value.is_number_integer() && value >= least && value <= most) {
    return value.get<std::int64_t>();
  }
  throw std::invalid_argument(fmt::format("{} is not a valid number", what));
}

WallTime moment(const Json& value) {
  return WallTime(1ms * number(value, "a time", 0, max_millis));
}

template <class Enum>
Enum named(const auto& names, const Json& value) {
  const auto* found = std::ranges::find(names, value.get<std::string>());
  if (found == names.end()) throw std::invalid_argument(to_text(value) + " is not a known word");
  return static_cast<Enum>(found - names.begin());
}

Json encode_leave(const StoredLeave& stored) {
  const Leave& leave = stored.leave;
  Json json = Json::array({stored.uid, name_of(leave.reason),
                           leave_phase_names.at(static_cast<std::size_t>(leave.phase))});
  if (leave.deadline) json.push_back(to_millis(*leave.deadline));
  return json;
}

StoredLeave decode_leave(const Json& json) {
  Leave leave{named<LeaveReason>(leave_reason_names, json.at(1)),
              named<LeavePhase>(leave_phase_names, json.at(2))};
  if (json.size() > 3) leave.deadline = moment(json.at(3));
  return {json.at(0).get<std::string>(), leave};
}

Block decode_block(const Json& json) {
  const auto hash = parse_integer<std::uint64_t>(json.at("hash").get<std::string>(), 16);
  if (!hash) throw std::invalid_argument("a block is invalid");
  Block block{.pod = json.at("pod").get<std::string>(),
              .command = json.value("command", ""),
              .command_hash = *hash,
              .since = moment(json.at("since")),
              .state = named<BlockState>(block_state_names, json.at("state")),

              .reason = json.value("reason", "")};
  if (json.at("launched").get<bool>()) block.launch = Block::Launch::done;
  if (json.value("yielding", false)) block.launch = Block::Launch::yielding;
  if (json.contains("exitCode")) {
    block.exit_code = static_cast<int>(number(json["exitCode"], "exitCode", -max_int - 1, max_int));
  }
  if (json.contains("end")) block.end = named<BlockEnd>(block_end_names, json["end"]);
  if (json.contains("lease")) {
    block.lease = {json["lease"].at(0).get<std::string>(),
                   1s * number(json["lease"].at(1), "a lease", 1, max_int)};
  }
  return block;
}

Json encode_origin(const Origin& origin) {
  const Order& order = origin.order;
  Json json{{"profile", order.profile},
            {"owner", order.owner},
            {"parameters", order.parameters},
            {"secretNames", order.secret_names},
            {"secretsDigest", order.secrets_digest},
            {"installation", order.installation},
            {"namespace", origin.namespace_name},
            {"mode", name_of(origin.mode)},
            {"max", origin.max},
            {"expireAfterSeconds", origin.expire_after.count()},
            {"container", origin.container}};
  if (!order.variable_names.empty()) json["variableNames"] = order.variable_names;
  if (!order.key_digest.empty()) json["keyDigest"] = order.key_digest;
  if (origin.created) json["created"] = to_millis(*origin.created);
  if (!origin.hub_groups.empty()) json["hubGroups"] = origin.hub_groups;
  if (const auto& hosting = origin.hosting) {
    json["hosting"]["kind"] = name_of(hosting->kind);
    if (hosting->idle_timeout) json["hosting"]["idleTimeoutMs"] = *hosting->idle_timeout / 1ms;
  }
  return json;
}

Origin decode_origin(const Json& json) {
  Origin origin{
      .namespace_name = json.at("namespace").get<std::string>(),
      .mode = named<PoolMode>(pool_mode_names, json.at("mode")),
      .max = static_cast<int>(number(json.at("max"), "max", 0, max_int)),
      .expire_after = 1s * number(json.at("expireAfterSeconds"), "expireAfterSeconds", 1, max_int),
      .container = json.at("container").get<std::string>()};
  json.at("profile").get_to(origin.order.profile);
  json.at("owner").get_to(origin.order.owner);
  json.at("parameters").get_to(origin.order.parameters);
  json.at("secretNames").get_to(origin.order.secret_names);
  json.at("secretsDigest").get_to(origin.order.secrets_digest);
  json.at("installation").get_to(origin.order.installation);
  if (json.contains("variableNames")) json["variableNames"].get_to(origin.order.variable_names);
  origin.order.key_digest = json.value("keyDigest", "");
  if (json.contains("created")) origin.created = moment(json["created"]);
  if (json.contains("hubGroups")) json["hubGroups"].get_to(origin.hub_groups);
  if (const auto hosting = json.find("hosting"); hosting != json.end()) {
    origin.hosting = {named<SchedulerKind>(scheduler_kind_names, hosting->at("kind"))};
    if (hosting->contains("idleTimeoutMs"))
      origin.hosting->idle_timeout = 1ms * hosting->at("idleTimeoutMs").get<std::int64_t>();
  }
  return origin;
}

Goal decode_goal(const Json& json) {
  Goal goal{.minimum = static_cast<int>(number(json.at(0), "a goal", 0, max_int))};
  if (json.size() > 1)
    goal.maximum = static_cast<int>(number(json.at(1), "a goal", goal.minimum, max_int));
  return goal;
}

Intent decode_version_1(const Json& json) {
  Intent intent{.serial = number(json.at("serial"), "serial", 0, max_millis),
                .target = static_cast<int>(number(json.at("target"), "target", 0, max_int)),
                .ttl = 1s * number(json.at("ttlSeconds"), "ttlSeconds", 0, max_int),
                .busy_in_force = json.at("busyInForce").get<bool>()};
  if (json.value("deleting", false)) intent.deleting.emplace();
  if (const Json& ending = value_at(json, "/ending"); intent.deleting && !ending.is_null()) {
    intent.deleting = {named<EndReason>(end_reason_names, ending.at(0)), moment(ending.at(1)),
                       text_at(ending, "/2")};
  }
  if (json.contains("goal")) intent.goal = decode_goal(json["goal"]);
  if (const Json& record = value_at(json, "/scheduler"); !record.is_null()) {
    intent.scheduler = {record.at("keyDigest"), record.at("pod"), record.at("uid"),
                        record.at("address")};
  }
  if (json.contains("working")) intent.working = json["working"].get<bool>();
  if (json.contains("origin")) intent.origin = decode_origin(json["origin"]);
  if (const Json& hold = value_at(json, "/hold"); !hold.is_null()) {
    intent.hold = {hold.at("caller").get<std::string>(),
                   number(hold.at("sequence"), "sequence", 0, max_exact_integer),
                   hold.at("released").get<bool>()};
    for (const Json& entry : hold.at("former")) {
      intent.hold->former.emplace_back(entry.at(0).get<std::string>(),
                                       number(entry.at(1), "sequence", 0, max_exact_integer));
    }
  }
  for (const auto& [name, entry] : json.at("retired").get_ref<const Json::object_t&>()) {
    intent.retired[name] = {entry.at(0).get<std::string>(), entry.at(1).get<std::string>(),
                            moment(entry.at(2))};
  }
  for (const auto& [name, entry] : value_at(json, "/leaving").items()) {
    intent.leaving[name] = decode_leave(entry);
  }
  for (const auto& [id, entry] : json.at("blocks").get_ref<const Json::object_t&>()) {
    intent.blocks[id] = decode_block(entry);
  }
  return intent;
}

}  // namespace

std::string encode_intent(const Intent& intent) {
  Json json{{"version", state_format_version},
            {"serial", intent.serial},
            {"target", intent.target},
            {"ttlSeconds", intent.ttl.count()},
            {"busyInForce", intent.busy_in_force},
            {"retired", Json::object()},
            {"blocks", Json::object()}};
  // A release that does not know these keys passes over them, so the version need not change.
  for (const auto& [name, stored] : intent.leaving) json["leaving"][name] = encode_leave(stored);
  if (intent.origin) json["origin"] = encode_origin(*intent.origin);
  if (intent.deleting) json["deleting"] = true;
  if (const auto& ending = intent.deleting; ending && ending != Ending()) {
    json["ending"] = Json::array({name_of(ending->reason), to_millis(ending->at)});
    if (!ending->detail.empty()) json["ending"].push_back(ending->detail);
  }
  if (const auto& goal = intent.goal) {
    json["goal"].push_back(goal->minimum);
    if (goal->maximum) json["goal"].push_back(*goal->maximum);
  }
  if (const SchedulerRecord& record = intent.scheduler; record != SchedulerRecord()) {
    json["scheduler"] = {{"keyDigest", record.key_digest},
                         {"pod", record.pod},
                         {"uid", record.uid},
                         {"address", record.address}};
  }
  if (intent.working) json["working"] = *intent.working;
  if (const auto& hold = intent.hold) {
    json["hold"] = {
        {"caller", hold->caller}, {"sequence", hold->sequence}, {"released", hold->released}};
    json["hold"]["former"] = hold->former;
  }
  for (const auto& [name, entry] : intent.retired) {
    json["retired"][name] = Json::array({entry.uid, entry.ip, to_millis(entry.at)});
  }
  for (const auto& [id, block] : intent.blocks) json["blocks"][id] = encode_block(block);
  return to_text(json);
}

Result<Intent> decode_intent(std::string_view text) {
  const auto json = parse_json(text);
  if (!json) return json.error().during("is damaged");
  try {
    const auto version = number(json->at("version"), "version", 1, max_int);
    if (version > state_format_version) {
      return Error{fmt::format("has format version {}, from a newer podpool; this one reads {}",
                               version, state_format_version)};
    }
    return decode_version_1(*json);
  } catch (const std::exception& error) {
    return Error{error.what()}.during("is damaged");
  }
}

std::size_t stored_size(std::string_view name, const Retirement& retirement) {
  constexpr std::size_t punctuation_and_time = 25;
  return name.size() + retirement.uid.size() + retirement.ip.size() + punctuation_and_time;
}

std::size_t stored_size(std::string_view id, const Block& block) {
  constexpr std::size_t keys_and_numbers = 185;
  std::string texts;
  append_json_string(texts, block.command);
  append_json_string(texts, block.reason);
  if (block.lease) append_json_string(texts, block.lease->name);
  return id.size() + block.pod.size() + texts.size() + keys_and_numbers;
}

}  // namespace podpool
