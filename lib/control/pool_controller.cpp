#include "control/pool_controller.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/log.hpp"
#include "budget/report.hpp"
#include "input/names.hpp"
#include "pool/blocks/records.hpp"
#include "pool/replicas/leaving.hpp"
#include "pool/replicas/requests.hpp"

namespace podpool {
namespace {

constexpr Duration own_change_retry = 1s;

Owner owner_of(const PoolSpec& spec) {
  if (!spec.origin) return {Owner::Kind::configuration, spec.name};
  const std::string& user = spec.origin->order.owner;
  return {user.empty() ? Owner::Kind::nobody : Owner::Kind::user, user};
}

}  // namespace

PoolController::PoolController(PoolContext& context, PoolSpec spec,
                               std::unique_ptr<PoolState> state)
    : context_(context),
      spec_(std::move(spec)),
      state_(std::move(state)),
      reader_(context.backend.open_reader(spec_)),
      writer_(context.backend.open_writer(spec_)),
      store_(context.backend.open_store(spec_)),
      reporter_(spec_.name, context.backend.open_events(spec_)),
      ledger_(context.runtime, *store_, *this),
      pass_alarm_(context.runtime.make_alarm([this] { run_pass(); })),
      account_(context.enforcer, owner_of(spec_), spec_.name, [this] { mark_dirty(); }) {
  if (spec_.origin) {
    user_pool_.emplace(
        UserPool::Parts{context, spec_, *state_, ledger_, *store_, [this] { mark_dirty(); }});
  }
  open_feed();
}

void PoolController::turn_callers_away() {
  ledger_.fail_all({.message = "this replica stopped running the pool"});
}

bool PoolController::reconfigure(const PoolSpec& spec) {
  if (spec.selector != spec_.selector || spec.namespace_name != spec_.namespace_name ||
      spec.policy.mode != spec_.policy.mode) {
    return false;
  }
  const bool other_container = spec.container != spec_.container;
  spec_ = spec;
  if (other_container) open_feed();
  state_->set_policy(spec_.policy, context_.runtime.now());
  mark_dirty();
  return true;
}

void PoolController::resume() {
  excuse_silence();
  mark_dirty();
}

void PoolController::excuse_silence() {
  on_resumed();
  if (user_pool_) user_pool_->renew();
}

PoolStatus PoolController::status() const {
  const Health current = health();
  PoolStatus status =
      status_of(*state_, intent().deleting ? 0 : target(), current, why_no_more_pods(current));
  complete(status);
  return status;
}

Trouble PoolController::why_no_more_pods(const Health& health) const {
  if (spec_.defect && !health.hold) return {Reason::invalid_template, *spec_.defect};
  return obstacle(health);
}

std::optional<Refusal> PoolController::refusal() const {
  if (intent().deleting) {
    return Refusal{Refusal::Kind::conflict, fmt::format("pool '{}' is being deleted", spec_.name)};
  }
  if (started_ || !watch_trouble_) return std::nullopt;
  return Refusal{Refusal::Kind::unavailable, watch_trouble_->message};
}

Health PoolController::health() const {
  Health health{.hold = lack_of_authority(), .watch = watch_trouble_, .store = ledger_.trouble()};
  if (!health.hold) health.hold = ledger_.hold();
  if (!health.hold && !state_->view_is_whole()) health.hold = watch_trouble_;
  if (!health.hold && !started_) health.hold = Trouble{Reason::starting, "the pool is starting"};
  return health;
}

bool PoolController::writing() const {
  return state_->creates().in_flight() + state_->deletes().in_flight() > 0 || ledger_.writing() ||
         !state_->launches().uncertain().empty();
}

PoolSample PoolController::sample() const {
  const Instant now = context_.runtime.now();
  return {spec_.name, status(), spec_.policy.max, now - watch_heard_at_.value_or(now),
          reporter_.counters()};
}

void PoolController::on_list_started() { state_->on_list_started(context_.runtime.now()); }

void PoolController::on_list_page(std::vector<Pod> pods) {
  for (Pod& pod : pods)
    reporter_.on_milestones(state_->on_pod_listed(std::move(pod), context_.moment()));
  mark_dirty();
}

void PoolController::on_list_finished() {
  state_->on_list_finished(context_.moment());
  start_when_ready();
  mark_dirty();
}

void PoolController::on_pod_changed(Pod pod) {
  reporter_.on_milestones(state_->on_pod_changed(std::move(pod), context_.moment()));
  heard_from_watch();
}

void PoolController::on_pod_gone(Pod pod) {
  reporter_.on_milestones(state_->on_pod_gone(std::move(pod), context_.moment()));
  heard_from_watch();
}

void PoolController::on_watch_opened() {
  if (watch_heard_at_) reporter_.on_watch_restarted();
  if (watch_trouble_) log::info("watching pods again", {{"pool", spec_.name}});
  if (watch_trouble_ && user_pool_) user_pool_->renew();
  watch_trouble_.reset();
  watch_heard_at_ = context_.runtime.now();
  mark_dirty();
}

void PoolController::on_watch_failed(const Trouble& trouble) {
  if (!watch_trouble_ || watch_trouble_->message != trouble.message) {
    log::warn("cannot watch pods", {{"pool", spec_.name}, {"error", trouble.message}});
  }
  watch_trouble_ = trouble;
  if (!watch_heard_at_) watch_heard_at_ = context_.runtime.now();
  mark_dirty();
}

void PoolController::heard_from_watch() {
  if (watch_heard_at_) watch_heard_at_ = context_.runtime.now();
  mark_dirty();
}

std::optional<Trouble> PoolController::lack_of_authority() const {
  if (user_pool_ ? user_pool_->name_is_taken() : intent().origin.has_value()) {
    return Trouble{Reason::held,
                   fmt::format("{} belongs to another pool of this name", store_->location())};
  }
  return context_.lack_of_authority();
}

bool PoolController::may_act() const {
  return started_ && !damaged() && !lack_of_authority() && (!user_pool_ || user_pool_->is_stored());
}

void PoolController::tidy(Intent& intent) {
  // Both kinds, because the pool may have had the other mode before.
  forget_old_retirements(intent, state_->roster(), context_.runtime.wall_time());
  forget_finished_leaves(intent, state_->roster());
  forget_old_blocks(intent, *state_, context_.runtime.wall_time());
}

void PoolController::on_loaded(bool adopted) {
  if (adopted && started_) on_intent_changed(Source::other_writer);
  start_when_ready();
  mark_dirty();
}

void PoolController::on_committed() {
  on_intent_changed(Source::own_write);
  mark_dirty();
}

void PoolController::open_feed() {
  feed_.reset();
  feed_ = context_.backend.open_feed(spec_, *this);
}

void PoolController::start_when_ready() {
  if (started_ || !state_->view_is_whole() || !ledger_.loaded()) return;
  started_ = true;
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
                    own_change_after_ = context_.runtime.now() + (trouble ? own_change_retry : 0s);
                    if (!trouble) on_stored();
                    mark_dirty();
                  }});
}

void PoolController::run_pass() {
  const Moment at = context_.moment();
  const Instant now = at.now;
  state_->advance(at);
  report_to_budget();
  if (may_act()) act(now);
  if (user_pool_) {
    pass_alarm_->ring_by(user_pool_->advance(watch_trouble_.has_value()));
    if (user_pool_->stage() == UserPool::Stage::over) {
      if (user_pool_->is_stored()) feed_->on_pool_ended();
      return context_.on_pool_over(spec_.name);
    }
  }
  if (started_) history_.record({now, target(), state_->roster().counts().running});
  if (!starting() && (!user_pool_ || user_pool_->stage() != UserPool::Stage::claiming)) {
    pass_alarm_->ring_by(reporter_.review([this] { return status(); }, !lack_of_authority(), now));
  }
  context_.metrics.on_pass(context_.runtime.now() - now);
}

void PoolController::act(Instant now) {
  if (intent().deleting) {
    forget_busy_list();
  } else {
    pass_alarm_->ring_by(now < own_change_after_ ? own_change_after_ : store_own_changes(now));
  }
  Plan plan = intent().deleting ? plan_removal(*state_, now) : this->plan(now);
  if (spec_.defect) plan.creates.clear();
  if (plan.look_up) send_lookup();
  for (const Plan::Delete& deletion : plan.deletes) send_delete(deletion);
  for (const Worker* worker : plan.releases) send_release(*worker);
  for (Plan::Create& create : plan.creates) send_create(std::move(create));
  if (!plan.creates.empty()) report_to_budget();
  look_up_cause(now);
  pass_alarm_->ring_by(plan.next_pass);
}

void PoolController::report_to_budget() {
  // Pods that we may not even see are not waited for.
  if (!state_->listed() && (!watch_trouble_ || is_transient(watch_trouble_->reason))) return;
  const int pods = state_->committed();
  Demand wish{pods, pods, pods};
  if (started_ && !damaged()) wish = demand();
  if (intent().deleting || (user_pool_ && ledger_.loaded() && !user_pool_->is_stored())) wish = {};
  BudgetReport statement =
      budget_report_of(*state_, wish, spec_.pod_requests, spec_.defect.has_value());
  statement.is_guess = !started_ && !damaged();
  state_->set_allowance(account_.report(statement));
}

void PoolController::look_up_cause(Instant now) {
  const auto [worker, due] = state_->cause_lookup().next(state_->roster());
  if (due > now) return pass_alarm_->ring_by(due);
  const auto take = [this](std::optional<Trouble> cause) {
    state_->cause_lookup().on_answer(std::move(cause), context_.runtime.now(),
                                     context_.runtime.random());
    mark_dirty();
  };
  state_->cause_lookup().on_asked(*worker);
  if (!worker->pod.node.empty()) return reader_->find_cause(worker->pod, take);
  take(Trouble{Reason::starting, std::string(unseen_by_scheduler)});
}

void PoolController::send_lookup() {
  const std::string name = state_->on_lookup_sent();
  log::warn("asking for a pod that the watch has not shown", {{"pool", spec_.name}, {"pod", name}});
  writer_->look_up(name, [this](Lookup found) {
    state_->on_lookup_reply(found, context_.runtime.now());
    mark_dirty();
  });
}

void PoolController::send_create(Plan::Create create) {
  const auto is_taken = [&](const std::string& name) {
    return state_->roster().find(name) != nullptr || state_->launches().contains(name);
  };
  std::string_view reason = create.name.empty() ? "below_target" : "retry";
  if (create.name.empty()) {
    do {
      create.name = generate_name(spec_.name_prefix, context_.runtime.random());
    } while (is_taken(create.name));
  }
  if (create.purpose == Creation::Purpose::probe) reason = "probe";
  PodWriter::Creation creation{.name = create.name, .variant = create.variant};
  if (!create.block_id.empty()) {
    reason = "block";
    creation.block_command = intent().blocks.at(create.block_id).command;
  }

  const Pacer::Ticket ticket = state_->on_create_sent(create, context_.runtime.now());
  writer_->create(
      std::move(creation),
      [this, create] {
        return may_act() && !intent().deleting && !spec_.defect && still_wanted(create);
      },
      [this, create, reason, ticket](const WriteResult& result) {
        state_->on_create_reply(create, ticket, result, context_.moment());
        reporter_.on_create(create.name, reason, result);
        mark_dirty();
      });
}

void PoolController::send_release(const Worker& worker) {
  state_->on_release_sent(worker);
  const auto may_go = [this, name = worker.pod.name] {
    const Worker* current = state_->roster().find(name);
    return may_act() && current != nullptr && current->is_held() &&
           (!current->is_leaving() || current->is_free_to_leave());
  };
  writer_->release(worker.pod.name, may_go,
                   [this, name = worker.pod.name, uid = worker.pod.uid](const WriteResult& result) {
                     state_->on_release_reply(name, uid, result, context_.runtime.now());
                     reporter_.on_release(name, result);
                     mark_dirty();
                   });
}

void PoolController::send_delete(const Plan::Delete& deletion) {
  const Pod& pod = deletion.worker->pod;
  const Pacer::Ticket ticket =
      state_->on_delete_sent(*deletion.worker, deletion.reason, context_.runtime.now());
  writer_->remove(
      {pod.name, pod.uid, deletion.precondition == Plan::Precondition::unchanged ? pod.version : "",
       pod.grace_seconds},
      [this, name = pod.name] {
        const Worker* worker = state_->roster().find(name);
        return may_act() && worker != nullptr && (intent().deleting || still_wanted(*worker));
      },
      [this, name = pod.name, uid = pod.uid, reason = deletion.reason,
       ticket](const WriteResult& result) {
        reporter_.on_milestones(
            state_->on_delete_reply(name, uid, ticket, result, context_.moment()));
        reporter_.on_delete(name, reason, result);
        mark_dirty();
      });
}

}  // namespace podpool
