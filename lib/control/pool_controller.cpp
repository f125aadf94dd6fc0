#include "control/pool_controller.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/log.hpp"
#include "base/text.hpp"
#include "control/spare_room.hpp"
#include "pool/blocks/records.hpp"
#include "pool/replicas/leaving.hpp"
#include "pool/replicas/requests.hpp"

namespace podpool {
namespace {

constexpr Duration own_change_retry = 1s;

}  // namespace

PoolController::PoolController(PoolContext& context, PoolSpec spec, PoolFacts::Source source,
                               std::unique_ptr<PoolState> state)
    : context_(context),
      spec_(std::move(spec)),
      state_(std::move(state)),
      store_(context.backend.open_store(spec_)),
      reporter_(spec_.name, context.backend.open_events(spec_)),
      ledger_(context.runtime, *store_, *this),
      pass_alarm_(context.runtime.make_alarm([this] { run_pass(); })),
      pods_(context, spec_, *state_, reporter_, *this),
      outages_(
          context.runtime, context.stalls,
          [this] { return !started_ || pods_.watch_trouble() || context_.lack_of_authority(); }),
      source_(source) {
  open_scheduler();
}

void PoolController::open_scheduler() {
  const bool has_one =
      spec_.hosts_scheduler() || (has_own_record() && !intent().scheduler.key_digest.empty());
  if (has_one && !scheduler_) scheduler_ = std::make_unique<HostedScheduler>(context_, *this);
}

bool PoolController::awaits_scheduler() const {
  return spec_.depends_on_scheduler() && scheduler_->view().phase != SchedulerPhase::running;
}

void PoolController::set_awaits_secrets(bool awaits) {
  if (std::exchange(awaits_secrets_, awaits) != awaits) mark_dirty();
}

bool PoolController::has_key(std::string_view digest) const {
  return (spec_.origin && spec_.origin->order.key_digest == digest) ||
         (spec_.hosts_scheduler() && has_own_record() && intent().scheduler.key_digest == digest);
}

void PoolController::turn_callers_away() {
  ledger_.fail_all({.message = "this replica stopped running the pool"});
}

bool PoolController::reconfigure(const PoolSpec& spec) {
  if (spec.selector != spec_.selector || spec.namespace_name != spec_.namespace_name ||
      spec.policy.mode != spec_.policy.mode) {
    return false;
  }
  pods_.reconfigure(std::exchange(spec_, spec).container);
  if (scheduler_) scheduler_->reconfigure();
  open_scheduler();
  on_reconfigured();
  mark_dirty();
  return true;
}

void PoolController::note_outage() {
  outages_.note();
  mark_dirty();
}

void PoolController::end() {
  pods_.end();
  if (scheduler_) scheduler_->end();
  ended_ = true;
}

PoolFacts::Record PoolController::record() const {
  using enum PoolFacts::Record;
  if (!ledger_.loaded()) return ledger_.damaged() ? damaged : unread;
  const auto& stored = intent().origin;
  if (!stored && !ledger_.has_stored()) return absent;
  const bool is_own =
      stored && spec_.origin ? stored->order == spec_.origin->order : !stored && !spec_.origin;
  return is_own ? own : anothers;
}

PoolFacts PoolController::facts() const {
  using enum PoolFacts::End;
  PoolFacts facts{.source = source_,
                  .record = record(),
                  .end = intent().deleting ? stored : not_asked_for,
                  .pods_are_listed = started_,
                  .has_pods = state_->roster().has_pods()};
  if (spec_.defect) {
    const bool is_revoked = spec_.defect->kind == Defect::Kind::owner_not_admitted;
    facts.pod_template = is_revoked ? PoolFacts::Template::revoked : PoolFacts::Template::missing;
  }
  if (ended_) facts.end = reached;
  return facts;
}

bool PoolController::awaits_the_cluster() const {
  return phase() == PoolPhase::starting && !ledger_.hold() && !pods_.watch_trouble();
}

PoolStatus PoolController::status() const {
  const Health current = health();
  PoolStatus status = status_of(*state_, phase() == PoolPhase::deleting ? 0 : target(), current,
                                why_no_more_pods(current));
  status.idle = idle_time();
  complete(status);
  if (spec_.policy.spare.pods > 0) status.spare = context_.spare.status_of(source_of(spec_));
  if (scheduler_) scheduler_->add_to(status);
  return status;
}

Trouble PoolController::why_no_more_pods(const Health& health) const {
  if (spec_.defect && !health.hold) return {Reason::invalid_template, spec_.defect->message};
  if (!health.hold && awaits_scheduler()) {
    const Trouble cause = scheduler_->trouble().value_or(Trouble{Reason::starting});
    return {cause.reason, joined("waiting for the scheduler", cause.message)};
  }
  return obstacle(health);
}

std::optional<Refusal> PoolController::refusal() const {
  const PoolPhase current = phase();
  if (current == PoolPhase::deleting) {
    const EndReason reason = intent().deleting->reason;
    std::string message = fmt::format("pool '{}' is being deleted", spec_.name);
    if (reason != EndReason::deleted)
      message = joined(joined(message, describe(reason)), intent().deleting->detail);
    return Refusal{Refusal::Kind::conflict, std::move(message), intent().deleting};
  }
  if (current != PoolPhase::starting || !pods_.watch_trouble()) return std::nullopt;
  return Refusal{Refusal::Kind::unavailable, pods_.watch_trouble()->message};
}

Health PoolController::health() const {
  Health health{
      .hold = lack_of_authority(), .watch = pods_.watch_trouble(), .store = ledger_.trouble()};
  if (!health.hold) health.hold = ledger_.hold();
  if (!health.hold && !state_->view_is_whole()) health.hold = pods_.watch_trouble();
  if (!health.hold && !started_) health.hold = Trouble{Reason::starting, "the pool is starting"};
  return health;
}

bool PoolController::writing() const {
  return pods_.writing() || ledger_.writing() || (scheduler_ && scheduler_->writing());
}

Instant PoolController::empty_from() const {
  return std::max(pods_.empty_from(), scheduler_ ? scheduler_->empty_from() : Instant());
}

PoolSample PoolController::sample() const {
  PoolSample sample{spec_.name, status(), spec_.policy.max, pods_.watch_age(context_.runtime.now()),
                    reporter_.counters()};
  if (const auto& scheduler = sample.status.scheduler) {
    sample.schedulers.emplace().at(static_cast<std::size_t>(scheduler->phase)) = 1;
    sample.counters.schedulers_failed = scheduler_->counters().failed;
  }
  if (const auto& failure = sample.status.demand_failure)
    sample.demand_failures.at(static_cast<std::size_t>(failure->kind)) = 1;
  // With nobody to count its work its target may be 0, and then no shortfall tells.
  if (spec_.is_only_sized_by_scheduler() && !sample.status.holder)
    sample.demand_failures.at(static_cast<std::size_t>(DemandFailure::Kind::scheduler)) = 1;
  return sample;
}

std::optional<Trouble> PoolController::lack_of_authority() const {
  if (const PoolPhase current = phase();
      current == PoolPhase::name_taken || current == PoolPhase::waiting_for_name) {
    return Trouble{Reason::held,
                   fmt::format("{} belongs to another pool of this name", store_->location())};
  }
  return context_.lack_of_authority();
}

bool PoolController::may_act() const {
  return podpool::may_act(phase()) && !context_.lack_of_authority();
}

bool PoolController::may_create(const Plan::Create& create) const {
  return phase() == PoolPhase::active && !awaits_scheduler() && still_wanted(create);
}

bool PoolController::may_delete(const Worker& victim) const {
  return phase() == PoolPhase::deleting || still_wanted(victim);
}

void PoolController::fill_in(const Plan::Create& create, PodWriter::Creation& creation) const {
  if (!create.block_id.empty())
    creation.block_command = intent().blocks.at(create.block_id).command;
  if (!spec_.depends_on_scheduler()) return;
  creation.variables = {{"PODPOOL_SCHEDULER", intent().scheduler.address}};
  creation.made_for = intent().scheduler.pod;
}

void PoolController::tidy(Intent& intent) {
  // Both kinds, because the pool may have had the other mode before.
  forget_old_retirements(intent, state_->roster(), context_.runtime.wall_time());
  forget_finished_leaves(intent, state_->roster());
  forget_old_blocks(intent, *state_, context_.runtime.wall_time());
}

void PoolController::on_loaded(bool adopted) {
  note_record();
  open_scheduler();
  if (adopted) outages_.note();
  if (adopted && started_) on_intent_changed(Writer::another);
  start_when_ready();
  mark_dirty();
}

void PoolController::on_write_begun(std::size_t bytes) {
  stored_bytes_ = bytes;
  const Duration cost = call_cost::of_state(bytes);
  if (own_change_after_ != never) return context_.limiter.charge({owner_of(spec_)}, cost);
  context_.limiter.charge({owner_of(spec_)}, cost, call_cost::longest_wait_for_pool);
}

void PoolController::on_committed() {
  note_record();
  on_intent_changed(Writer::this_one);
  mark_dirty();
}

void PoolController::note_record() {
  if (spec_.origin && has_own_record()) source_ = PoolFacts::Source::record;
}

void PoolController::start_when_ready() {
  if (started_ || !state_->view_is_whole() || !ledger_.loaded()) return;
  started_ = true;
  outages_.note();
  ledger_.open(first_intent());
  on_started();
  log::info("pool started", {{"pool", spec_.name},
                             {"target", target()},
                             {"live", state_->roster().counts().staying},
                             {"state", store_->location()}});
}

void PoolController::mark_dirty() { pass_alarm_->ring_by(context_.runtime.now()); }

void PoolController::submit_own_change(std::function<bool(Intent&)> apply,
                                       std::function<void()> on_stored) {
  own_change_after_ = never;
  ledger_.submit({std::move(apply),
                  [this, on_stored = std::move(on_stored)](const std::optional<Trouble>& trouble) {
                    // A large state takes in many small changes at a time.
                    const Duration pause =
                        trouble ? own_change_retry : call_cost::of_state(stored_bytes_);
                    own_change_after_ = context_.runtime.now() + pause;
                    if (trouble) outages_.note();
                    if (!trouble) on_stored();
                    mark_dirty();
                  }});
}

void PoolController::run_pass() {
  if (phase() == PoolPhase::ended) return;
  const Moment at = context_.moment();
  const Instant now = at.now;
  state_->advance(at);
  if (scheduler_) scheduler_->run_pass(at);
  if (std::exchange(was_working_, has_work()) || was_working_) idle_timer_.renew();
  pods_.count_usage(has_its_name(phase()));
  report_to_budget();
  if (may_act()) act(now);
  context_.spare.review_soon();
  if (after_pass_) after_pass_();
  if (started_) history_.record({now, target(), state_->roster().counts().running});
  if (is_shown(phase()) && !awaits_the_cluster()) {
    pass_alarm_->ring_by(reporter_.review([this] { return status(); }, !lack_of_authority(), now));
  }
  context_.metrics.on_pass(context_.runtime.now() - now);
}

void PoolController::act(Instant now) {
  const PoolPhase current = phase();
  if (current == PoolPhase::deleting) {
    give_up_work();
  } else {
    pass_alarm_->ring_by(now < own_change_after_ ? own_change_after_ : store_own_changes(now));
  }
  Plan plan = current == PoolPhase::deleting ? plan_removal(*state_, now) : this->plan(now);
  if (current != PoolPhase::active || awaits_scheduler()) plan.creates.clear();
  hold_back(plan);
  pods_.carry_out(plan);
  if (!plan.creates.empty()) report_to_budget();
  if (current == PoolPhase::active && wish().useful > state_->committed())
    pods_.review_expected_requests(now);
  watch_for_stops();
  pods_.look_up_cause(now);
  pass_alarm_->ring_by(plan.next_pass);
}

void PoolController::report_to_budget() {
  Wish asked = started_ ? wish() : Wish();
  // Room for workers that it cannot make yet would be taken from others, and from its scheduler.
  if (awaits_scheduler())
    asked.target = asked.useful = std::max(asked.min, std::min(asked.target, state_->committed()));
  pods_.report_to_budget(phase(), asked);
}

void PoolController::watch_for_stops() {
  if (stopped_workers_ || spec_.policy.mode != PoolMode::replicas) return;
  if (spec_.policy.drain_timeout)
    stopped_workers_.emplace(context_, spec_, *state_, pods_.writer());
}

}  // namespace podpool
