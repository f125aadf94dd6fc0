#include "control/placeholders.hpp"

#include "pool/status.hpp"

namespace podpool {

Placeholders::Placeholders(PoolContext& context, PoolSpec spec)
    : context_(context),
      spec_(std::move(spec)),
      alarm_(context.runtime.make_alarm([this] { run_pass(); })) {}

void Placeholders::reconfigure(PoolSpec spec) {
  pods_.reconfigure(std::exchange(spec_, std::move(spec)).container);
  run_pass_by(context_.runtime.now());
}

void Placeholders::wind_down() {
  spec_.policy.spare = {};
  run_pass_by(context_.runtime.now());
}

void Placeholders::set_room(RoomIs room) {
  orders_.room = room;
  if (room != RoomIs::awaited) orders_.given_up.clear();
  run_pass_by(context_.runtime.now());
}

bool Placeholders::give_up_room_for(const Resources& requests) {
  const auto chosen = room_for(requests, state_.roster(), orders_.given_up);
  orders_.given_up.insert(chosen.begin(), chosen.end());
  return !chosen.empty();
}

/// When the last leader saw a use is not known, but it was lately if it kept some.
void Placeholders::on_listed() {
  if (!used_at_ && state_.committed() > 0) note_use();
}

bool Placeholders::may_create(const Plan::Create& create) const {
  return orders_.room == RoomIs::enough && orders_.wanted > 0 &&
         is_still_unmade(state_, create.name);
}

Instant Placeholders::wanted_until() const {
  const auto& after_use = spec_.policy.spare.after_use;
  if (!after_use) return never;
  return used_at_ ? *used_at_ + *after_use : Instant();
}

void Placeholders::run_pass() {
  const Moment at = context_.moment();
  state_.advance(at);
  const bool is_wanted = at.now < wanted_until();
  orders_.wanted = is_wanted ? spec_.policy.spare.pods : 0;
  if (is_wanted) run_pass_by(wanted_until());
  pods_.count_usage(true);
  pods_.report_to_budget(PoolPhase::active, {.spare = orders_.wanted});
  if (!may_act()) return;

  Plan plan = plan_spare(state_, orders_, at.now);
  pods_.carry_out(plan);
  if (!plan.creates.empty()) pods_.report_to_budget(PoolPhase::active, {.spare = orders_.wanted});
  run_pass_by(plan.next_pass);
}

bool Placeholders::is_over() const {
  const auto& trouble = pods_.watch_trouble();
  const bool is_locked_out = trouble && !is_transient(trouble->reason);
  return spec_.policy.spare.pods == 0 &&
         (is_locked_out || context_.runtime.now() >= pods_.empty_from());
}

SpareStatus Placeholders::status() const {
  SpareStatus status{.wanted = orders_.wanted};
  for (const Worker* each : state_.roster().expendable()) {
    ++(each->pod.node.empty() ? status.waiting : status.placed);
    if (each->pod.phase == Phase::pending) status.trouble = state_.why_waiting(*each);
  }
  if (status.placed + status.waiting >= status.wanted) return status;
  if (orders_.room == RoomIs::awaited) {
    status.trouble = {Reason::held, "a worker or a scheduler is waiting for room"};
  } else if (state_.within_share(status.wanted) <= state_.committed()) {
    status.trouble = {Reason::budget, "workers have the rest of the budget"};
  } else {
    status.trouble = obstacle_to_growth(state_, status.wanted, {.watch = pods_.watch_trouble()});
  }
  return status;
}

}  // namespace podpool
