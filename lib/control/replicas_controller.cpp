#include "control/replicas_controller.hpp"

#include <fmt/core.h>

#include "base/log.hpp"
#include "pool/replicas/leaving.hpp"
#include "pool/replicas/planner.hpp"

namespace podpool {
namespace {

void log_new_leaves(const std::string& pool, const Intent& intent, const Roster& roster) {
  for (const auto& [name, stored] : intent.leaving) {
    const Worker* worker = roster.find(name);
    if (worker == nullptr || worker->is_leaving() || stored.leave.phase == LeavePhase::queued)
      continue;
    log::info("worker is leaving",
              {{"pool", pool}, {"pod", name}, {"reason", name_of(stored.leave.reason)}});
  }
}

}  // namespace

ReplicasController::ReplicasController(PoolContext& context, const PoolSpec& spec,
                                       PoolFacts::Source source)
    : PoolController(context, spec, source, std::make_unique<ReplicasState>(spec.policy)),
      state_(static_cast<ReplicasState&>(mutable_state())) {}

void ReplicasController::scale(ScaleRequest request, OnAnswer<ScaleEffect> reply) {
  if (const auto refusal = this->refusal()) return reply(*refusal);
  if (spec().demand && (request.target || request.at_least)) {
    return reply(Refusal{Refusal::Kind::conflict,
                         fmt::format("pool '{0}' follows its `demand`, so no call sets its target; "
                                     "bound it with `podpool goal {0} MINIMUM MAXIMUM`",
                                     spec().name)});
  }
  // The ledger will ask again. A call that is bound to be turned away must have no effect now.
  const bool promising = admission(request, ledger().staged()) == Admission::admitted;
  if (promising) renew_ttl();
  if (request.caller && scheduler() != nullptr) scheduler()->note_call();
  note_holder_alive(request, ledger().staged());

  struct Call {
    ScaleRequest request;
    Result<ScaleEffect, Refusal> outcome;
    std::optional<BusyList> busy;  // Until it is in force.
    std::uint64_t busy_list_number = 0;
  };
  const auto call = std::make_shared<Call>(Call{std::move(request)});
  if (call->request.busy) {
    call->busy.emplace(*call->request.busy, state_.roster());
    call->busy_list_number = promising ? ++busy_lists_received_ : busy_lists_received_;
  }

  const auto change = [this, call](Intent& staged) {
    call->outcome = apply(call->request, staged);
    return call->outcome && call->outcome->changed;
  };
  auto done = [this, call, reply = std::move(reply)](const std::optional<Trouble>& trouble) {
    if (trouble) call->outcome = Refusal{Refusal::Kind::unavailable, trouble->message};
    if (call->outcome && !call->outcome->superseded && call->busy) {
      // A newer list that is still waiting must not be undone; it will replace this one.
      if (call->busy_list_number == busy_lists_received_) {
        busy_list_known_ = !call->busy->empty();
        state_.set_busy(std::move(*call->busy));
      } else {
        state_.protect(*call->busy);
      }
      call->busy.reset();
      mark_dirty();
    }
    reply(std::move(call->outcome));
  };
  ledger().submit({change, std::move(done)});
  // Its workers are busy now, whether or not the request is ever stored.
  if (promising && call->busy) state_.protect(*call->busy);
}

Result<ScaleEffect, Refusal> ReplicasController::apply(const ScaleRequest& request,
                                                       Intent& staged) {
  switch (admission(request, staged)) {
    case Admission::held_by_another:
      return Refusal{
          Refusal::Kind::conflict,
          fmt::format(
              "pool '{}' is held by {}, until that scheduler releases it or is silent for {}",
              spec().name, staged.hold->caller, format_age(hold_patience))};
    case Admission::superseded:
      return ScaleEffect{.superseded = true};
    case Admission::admitted:
      break;
  }
  if (request.working && request.working != staged.working) mark_dirty();
  auto effect = apply_scale(staged, request, state_, context().moment());
  note_holder_alive(request, staged);
  if (effect) renew_ttl();
  if (effect && request.problem &&
      std::exchange(schedulers_problem_, *request.problem) != *request.problem)
    mark_dirty();
  return effect;
}

bool ReplicasController::has_demand() const {
  return poller_ && poller_->may_have_items() &&
         (poller_->last_figure() || state_.asked() > spec().policy.min);
}

WorkSearch ReplicasController::search_for_work() {
  return prober_ ? prober_->search_for_work() : WorkSearch::found_none;
}

bool ReplicasController::is_working() const {
  if (has_demand() || state_.busy_answers().any_is_busy()) return true;
  if (const auto& told = ledger().staged().working) return *told;
  const Roster& roster = state_.roster();
  return roster.counts().busy > 0 || std::ranges::any_of(roster.leaving(), &Worker::is_busy);
}

Admission ReplicasController::admission(const ScaleRequest& request, const Intent& intent) const {
  if (!request.caller) return Admission::admitted;
  return admission_of(*request.caller, intent.hold, silence_of_holder(intent));
}

void ReplicasController::note_holder_alive(const ScaleRequest& request, const Intent& intent) {
  if (request.caller && intent.hold && request.caller->name == intent.hold->caller) {
    last_holder_heard_ = request.caller->name;
    hold_timer_.renew();
  }
}

Duration ReplicasController::silence_of_holder(const Intent& intent) const {
  if (intent.hold && intent.hold->caller == last_holder_heard_) return hold_timer_.silence();
  const Instant since = outages().last();
  return context().runtime.now() - since;
}

void ReplicasController::complete(PoolStatus& status) const {
  const Duration silence = silence_of_holder(intent());
  if (is_in_force(intent().hold, silence)) status.holder = {intent().hold->caller, silence};
  status.queued_to_leave = state_.replicas().counts().queued;
  status.variants = state_.variant_statuses();
  if (poller_) status.figure = poller_->last_figure();
  if (!schedulers_problem_.empty() && status.holder) {
    status.demand_failure = {DemandFailure::Kind::scheduler,
                             "its scheduler says: " + schedulers_problem_};
  }
  if (poller_ && poller_->failure()) status.demand_failure = poller_->failure();
  if (status.demand_failure && !status.problem)
    status.problem = Trouble{.message = status.demand_failure->message};
  const auto& unclear = state_.busy_answers().unclear();
  status.unclear_probes = static_cast<int>(unclear.size());
  if (!unclear.empty() && !status.problem) {
    status.problem = Trouble{
        .message = fmt::format("{} counts as busy, for its busyProbe gives no clear answer: {}",
                               unclear.begin()->first, unclear.begin()->second)};
  }
}

void ReplicasController::renew_ttl() {
  ttl_timer_.renew();
  if (std::exchange(ttl_ran_out_, false)) mark_dirty();
}

void ReplicasController::drain(DrainRequest request, OnAnswer<DrainEffect> reply) {
  if (const auto refusal = this->refusal()) return reply(*refusal);
  const auto outcome = std::make_shared<Result<DrainEffect, Refusal>>();
  ledger().submit({[this, outcome, request = std::move(request)](Intent& staged) {
                     *outcome = apply_drain(staged, request, state_, context().runtime.now());
                     return outcome->has_value() && (*outcome)->changed;
                   },
                   [outcome, reply = std::move(reply)](const std::optional<Trouble>& trouble) {
                     if (trouble) *outcome = Refusal{Refusal::Kind::unavailable, trouble->message};
                     reply(std::move(*outcome));
                   }});
}

Instant ReplicasController::store_own_changes(Instant /*now*/) {
  if (!target_by_demand(intent()) &&
      next_leave_steps(state_, context().runtime.wall_time()).empty())
    return expire_ttl();
  submit_own_change(
      [this](Intent& staged) {
        const auto target = target_by_demand(staged);
        if (target) staged.target = *target;
        return take_leave_steps(staged, state_, context().runtime.wall_time()) || target;
      },
      [] {});
  return never;
}

/// Nothing if it is to stay as it is.
std::optional<int> ReplicasController::target_by_demand(const Intent& intent) const {
  const auto wanted = poller_ ? poller_->wanted(intent.target) : std::nullopt;
  if (!wanted || state_.clamp(*wanted, intent.goal) == intent.target) return std::nullopt;
  return state_.clamp(*wanted, intent.goal);
}

Instant ReplicasController::expire_ttl() {
  const Duration ttl = intent().ttl;
  if (ttl == 0s || ttl_ran_out_) return never;
  if (!ttl_timer_.has_run_out(ttl)) return ttl_timer_.silent_since() + ttl;
  const auto still_silent = [this, since = ttl_timer_.silent_since()] {
    return ttl_timer_.silent_since() == since;
  };
  submit_own_change(
      [this, still_silent](Intent& staged) {
        return still_silent() && apply_ttl_expiry(staged, spec().policy);
      },
      [this, still_silent] {
        if (!still_silent()) return;
        log::warn("the TTL ran out with no scale call", {{"pool", spec().name}});
        ttl_ran_out_ = true;
        busy_list_known_ = false;
        state_.set_busy({});
      });
  return never;
}

Intent ReplicasController::first_intent() const { return podpool::first_intent(state_); }

void ReplicasController::on_started() {
  state_.start(intent(), context().moment());
  if (intent().busy_in_force) state_.protect(BusyList::stand_in(context().runtime.now()));
  on_reconfigured();
}

void ReplicasController::on_reconfigured() {
  if (!started()) return;
  protect_for_scheduler();
  const auto wake = [this] { mark_dirty(); };
  // An owner who is no longer admitted has no claim to the operator's credentials.
  const auto demand = spec().defect ? nullptr : spec().demand;
  if (poller_ && (!demand || *demand != poller_->demand())) poller_.reset();
  if (!poller_ && demand)
    poller_ = std::make_unique<DemandPoller>(context(), spec().name, demand, wake);
  if (!spec().busy_probe) {
    prober_.reset();
    state_.forget_busy_answers();
  } else if (!prober_) {
    prober_ = std::make_unique<BusyProber>(context(), spec(), state_, reader(), wake);
  }
}

/// Workers that do not connect to their scheduler may have work before it first calls.
void ReplicasController::protect_for_scheduler() {
  const bool is_needed = spec().is_only_sized_by_scheduler();
  if (std::exchange(protects_for_scheduler_, is_needed) == is_needed) return;
  if (is_needed) {
    state_.protect(BusyList::stand_in(context().runtime.now()));
  } else if (!ledger().staged().busy_in_force) {
    state_.set_busy({});
  }
}

void ReplicasController::give_up_work() {
  poller_.reset();
  prober_.reset();
  state_.forget_busy_answers();
  state_.set_busy({});
}

void ReplicasController::on_intent_changed(Writer writer) {
  const int before = state_.asked();
  log_new_leaves(spec().name, intent(), state_.roster());
  state_.adopt(intent(), context().moment());
  if (writer == Writer::another) {
    if (intent().busy_in_force && !busy_list_known_)
      state_.protect(BusyList::stand_in(context().runtime.now()));
  } else if (state_.asked() != before) {
    log::info("target changed", {{"pool", spec().name}, {"from", before}, {"to", state_.asked()}});
  }
}

int ReplicasController::target() const {
  if (started()) return state_.asked();
  // The best that is known. Zero would say that the pool is meant to be empty.
  return ledger().has_stored() ? state_.clamp(intent().target) : first_intent().target;
}

Wish ReplicasController::wish() const {
  const Roster::Counts& counts = state_.roster().counts();
  const int wanted = std::min(state_.asked(), state_.max_pods());
  const int probes = wanted > 0 && !spec().policy.variants.empty() ? 1 : 0;
  const int overlapping = wanted + counts.leaving - state_.replicas().counts().yielding + probes;
  // A user could otherwise make pools for the sake of their minimums.
  const int min = spec().origin ? 0 : std::min(spec().policy.min, wanted);
  return {min, 0, wanted, std::max(state_.committed(), std::min(overlapping, state_.max_pods()))};
}

Trouble ReplicasController::obstacle(const Health& health) const {
  const int places = state_.capacity() - state_.committed();
  const int ceiling = state_.committed() + std::min(places, state_.target() - state_.counted());
  Trouble obstacle = obstacle_to_growth(state_, ceiling, health);
  if (obstacle.reason != Reason::starting || health.hold || places > 0) return obstacle;
  if (state_.roster().counts().leaving > 0) {
    return {Reason::paced, "the pool is at its max, so workers that are leaving must go first"};
  }
  return state_.max_pods() < state_.asked() ? Trouble{Reason::paced, "every variant is at its max"}
                                            : obstacle;
}

Plan ReplicasController::plan(Instant now) const {
  return plan_replicas(state_, ledger().staged().target, now);
}

void ReplicasController::hold_back(Plan& plan) {
  if (prober_) prober_->hold_back(plan);
}

bool ReplicasController::still_wanted(const Plan::Create& create) const {
  return create_still_wanted(state_, create);
}

bool ReplicasController::still_wanted(const Worker& victim) const {
  return delete_still_wanted(state_, victim) && (!prober_ || prober_->lets_go(victim));
}

}  // namespace podpool
