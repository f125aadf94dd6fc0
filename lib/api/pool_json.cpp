#include "api/pool_json.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/json_writer.hpp"
#include "control/pool_controller.hpp"

namespace podpool::api {
namespace {

std::optional<std::string_view> unless_empty(const std::string& text) {
  if (text.empty()) return std::nullopt;
  return text;
}

std::string_view state_of(const Worker& worker) {
  if (worker.is_terminating()) return "terminating";
  constexpr auto names =
      std::to_array<std::string_view>({"pending", "running", "succeeded", "failed"});
  return names.at(static_cast<std::size_t>(worker.pod.phase));
}

void write_names(JsonWriter& out, std::string_view key, const std::vector<std::string>& names) {
  out.key(key).open('[');
  for (const std::string& name : names) out.value(name);
  out.close(']');
}

void write_leaving(JsonWriter& out, const PoolStatus& status) {
  out.key("leaving").open('[');
  for (const auto& [name, leave] : status.leaving) {
    out.open('{').member("name", name).member("reason", name_of(leave.reason));
    out.member("deadline",
               leave.deadline ? std::optional(format_timestamp(*leave.deadline)) : std::nullopt);
    out.member("due", leave.phase == LeavePhase::due).close('}');
  }
  out.close(']').member("queuedToLeave", status.queued_to_leave);
  if (status.busy_terminating > 0) out.member("busyTerminating", status.busy_terminating);
}

void write_variants(JsonWriter& out, const PoolStatus& status) {
  out.key("variants").open('[');
  for (const auto& [name, max, workers, lack] : status.variants) {
    out.open('{').member("name", name).member("max", max).member("workers", workers);
    out.member("reason", lack ? std::optional(name_of(lack->reason)) : std::nullopt);
    out.member("message", lack ? unless_empty(lack->message) : std::nullopt).close('}');
  }
  out.close(']');
}

void write_origin(JsonWriter& out, const PoolController& pool, const PoolStatus& status) {
  const auto& origin = pool.spec().origin;
  out.member("profile", origin ? unless_empty(origin->order.profile) : std::nullopt);
  out.member("owner", origin ? unless_empty(origin->order.owner) : std::nullopt);
  out.member("expireAfterSeconds",
             origin ? std::optional(pool.spec().expire_after.count()) : std::nullopt);
  const auto& ending = pool.intent().deleting;
  out.member("deleting", ending.has_value());
  if (!origin) return;
  const auto& idle_timeout = pool.spec().policy.idle_timeout;
  out.member("endReason", ending ? std::optional(name_of(ending->reason)) : std::nullopt);
  out.member("created",
             origin->created ? std::optional(format_timestamp(*origin->created)) : std::nullopt);
  if (ending && !ending->detail.empty()) out.member("endDetail", ending->detail);
  out.key("parameters").literal(pool.spec().parameters_json);
  out.member("idleSeconds", status.idle / 1s);
  out.member("idleTimeoutSeconds", idle_timeout ? std::optional(*idle_timeout / 1s) : std::nullopt);
}

void write_goal_and_scheduler(JsonWriter& out, const PoolController& pool,
                              const PoolStatus& status) {
  const Intent& intent = pool.intent();
  if (const auto& goal = intent.goal) {
    out.key("goal")
        .open('{')
        .member("minimum", goal->minimum)
        .member("maximum", goal->maximum)
        .close('}');
  } else {
    out.member("goal", std::optional<int>());
  }
  if (const auto& scheduler = status.scheduler) {
    const bool runs = scheduler->phase == SchedulerPhase::running;
    out.key("scheduler").open('{').member("state", name_of(scheduler->phase));
    out.member("kind", name_of(pool.spec().scheduler_kind().value_or(SchedulerKind::custom)));
    out.member("address", runs ? unless_empty(intent.scheduler.address) : std::nullopt);
    out.member("pod", scheduler->phase != SchedulerPhase::waiting
                          ? unless_empty(intent.scheduler.pod)
                          : std::nullopt);
    out.member("reason", unless_empty(scheduler->reason));
    out.member("message", unless_empty(scheduler->message)).close('}');
  } else {
    out.member("scheduler", std::optional<int>());
  }
}

void write_spare(JsonWriter& out, const SpareStatus& spare) {
  const auto& trouble = spare.trouble;
  out.open('{').member("wanted", spare.wanted).member("placed", spare.placed);
  out.member("waiting", spare.waiting);
  out.member("reason", trouble ? std::optional(name_of(trouble->reason)) : std::nullopt);
  out.member("message", trouble ? unless_empty(trouble->message) : std::nullopt).close('}');
}

void write_demand(JsonWriter& out, const PoolStatus& status) {
  const auto& figure = status.figure;
  const auto& failure = status.demand_failure;
  out.key("demand").open('{');
  out.key("figure").literal(figure ? fmt::format("{}", figure->value) : "null");
  out.key("ageSeconds").literal(figure ? fmt::format("{:.1f}", to_seconds(figure->age)) : "null");
  out.member("target", figure ? std::optional(figure->target) : std::nullopt);
  out.member("reason", failure ? std::optional(name_of(failure->kind)) : std::nullopt);
  out.member("message", failure ? unless_empty(failure->message) : std::nullopt).close('}');
}

void write_failures(JsonWriter& out, const PoolState& state) {
  for (const Failure& failure : state.failures()) {
    out.open('{').member("name", failure.name).member("reason", failure.reason);
    out.member("exitCode", failure.exit_code).member("message", failure.message);
    out.member("time", format_timestamp(failure.time)).close('}');
  }
}

void write_status_members(JsonWriter& out, const PoolController& pool) {
  const PoolStatus status = pool.status();
  const PoolPolicy& policy = pool.spec().policy;
  out.member("name", pool.spec().name).member("namespace", pool.spec().namespace_name);
  out.member("mode", name_of(policy.mode));
  out.member("target", status.target).member("min", policy.min).member("max", policy.max);
  out.member("busy", status.counts.busy).member("ttlSeconds", pool.intent().ttl.count());

  out.key("workers").open('{').member("pending", status.counts.pending);
  out.member("running", status.counts.running).member("terminating", status.counts.terminating);
  out.close('}').key("shortfall").open('[');
  for (const Shortfall& entry : status.shortfall) {
    out.open('{').member("reason", name_of(entry.reason)).member("workers", entry.workers);
    out.member("message", entry.message).close('}');
  }
  out.close(']').key("failures").open('[');
  if (pool.scheduler() != nullptr) write_failures(out, pool.scheduler()->state());
  write_failures(out, pool.state());
  out.close(']').member("held", status.held).member("failing", status.failing);
  out.member("problem", status.problem ? unless_empty(status.problem->message) : std::nullopt);
  if (status.failed_blocks > 0) out.member("failedBlocks", status.failed_blocks);
  write_leaving(out, status);
  write_variants(out, status);
  if (status.spare) write_spare(out.key("spare"), *status.spare);
  if (pool.spec().demand) write_demand(out, status);
  write_origin(out, pool, status);
  write_goal_and_scheduler(out, pool, status);
  if (const int stuck = status.counts.stuck_terminating) out.member("stuckTerminating", stuck);
  if (status.below_share > 0) out.member("belowShare", status.below_share);
  out.member("share", pool.state().allowance().share);
  if (const auto& holder = status.holder) {
    out.key("holder").open('{').member("caller", holder->caller);
    out.member("silentSeconds", holder->silence / 1s).close('}');
  } else {
    out.member("holder", std::optional<int>());
  }
}

void write_worker(JsonWriter& out, const PoolController& pool, const Worker& worker) {
  const Pod& pod = worker.pod;
  const Trouble cause = pool.state().why_waiting(worker);
  const bool is_hidden = pod.reason.empty() && is_fault(cause.reason);
  out.open('{').member("name", pod.name).member("state", state_of(worker));
  out.member("ip", unless_empty(pod.ip)).member("node", unless_empty(pod.node));
  out.member("ready", worker.occupies() && !worker.is_retired() && pod.ready);
  out.member("busy",
             worker.is_busy() && (worker.is_leaving() || (!worker.is_terminating() && pod.live())));
  out.member("outdated", worker.outdated);
  if (worker.stuck_terminating) out.member("stuckTerminating", true);
  out.member("reason", is_hidden ? name_of(cause.reason) : unless_empty(pod.reason));
  out.member("message", unless_empty(cause.message)).member("exitCode", pod.exit_code);
  out.member("variant", unless_empty(pod.variant)).member("pool", pool.spec().name);
  out.member("created", format_timestamp(pod.created)).close('}');
}

void write_block(JsonWriter& out, const BlockView& block) {
  out.open('{').member("id", block.id).member("state", name_of(block.state));
  out.member("exitCode", block.exit_code).member("reason", unless_empty(block.reason));
  out.member("code", block.code.empty() ? std::nullopt : std::optional(block.code));
  out.member("pod", block.pod).close('}');
}

}  // namespace

std::string status_json(const PoolController& pool) { return scale_reply_json(pool, {}, false); }

std::string scale_reply_json(const PoolController& pool, const ScaleEffect& outcome,
                             bool is_scale_down) {
  JsonWriter out;
  write_status_members(out.open('{'), pool);
  if (outcome.requested) out.member("requested", outcome.requested);
  if (outcome.superseded) out.member("superseded", true);
  if (is_scale_down) {
    write_names(out, "removed", outcome.removed);
    write_names(out, "unknown", outcome.unknown);
    write_names(out, "ambiguous", outcome.ambiguous);
  }
  return out.close('}').take();
}

std::string drain_reply_json(const PoolController& pool, const DrainEffect& effect) {
  JsonWriter out;
  write_status_members(out.open('{'), pool);
  write_names(out, "draining", effect.draining);
  write_names(out, "unknown", effect.unknown);
  write_names(out, "ambiguous", effect.ambiguous);
  return out.close('}').take();
}

std::string workers_json(const std::vector<FoundWorker>& workers, std::size_t total) {
  JsonWriter out;
  out.open('{').member("total", total).key("workers").open('[');
  for (const FoundWorker& found : workers) write_worker(out, *found.pool, *found.worker);
  return out.close(']').close('}').take();
}

std::string budget_json(const BudgetEnforcer& enforcer, const Limits& of_user) {
  const Budget& budget = enforcer.budget();
  Json json = Json::object();
  for (const Resource resource : all_resources) {
    const auto amount = [&](const Resources& of) -> Json {
      if (of[resource] == Resources::no_limit) return nullptr;
      if (resource == Resource::cpu) return of.in_units(resource);
      return static_cast<std::int64_t>(of[resource]);
    };
    const Json limit = amount(budget.total.resources);
    const Json per_user = amount(of_user.resources);
    if (limit.is_null() && per_user.is_null()) continue;
    json[name_of(resource)] = {
        {"limit", limit}, {"perUser", per_user}, {"used", amount(enforcer.used())}};
  }
  return to_text(json);
}

std::string history_json(const History& history, Instant now) {
  JsonWriter out;
  out.open('{').key("points").open('[');
  for (const History::Point& point : history.points()) {
    out.open('{').member("secondsAgo", (now - point.since) / 1s);
    out.member("target", point.target).member("running", point.running).close('}');
  }
  return out.close(']').close('}').take();
}

std::string spare_json(const SpareStatus& spare) {
  JsonWriter out;
  write_spare(out, spare);
  return out.take();
}

std::string offer_json(const Offer& offer) {
  const auto size = [](const std::optional<Quantity>& cpu, const std::optional<Quantity>& memory) {
    Json json{{"cpu", nullptr}, {"memory", nullptr}};
    if (cpu) json["cpu"] = static_cast<double>(cpu->milli) / 1000;
    if (memory) json["memory"] = memory->units();
    return json;
  };
  Json json = size(offer.cpu, offer.memory);
  json["limits"] = size(offer.cpu_limit, offer.memory_limit);
  json["options"] = offer.options;
  return to_text(json);
}

std::string block_json(const BlockView& block) {
  JsonWriter out;
  write_block(out, block);
  return out.take();
}

std::string blocks_json(const std::vector<BlockView>& blocks) {
  JsonWriter out;
  out.open('{').key("blocks").open('[');
  for (const BlockView& block : blocks) write_block(out, block);
  return out.close(']').close('}').take();
}

}  // namespace podpool::api
