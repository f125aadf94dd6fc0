#include "control/hosted_scheduler.hpp"

#include <fmt/core.h>

#include "base/log.hpp"
#include "base/text.hpp"
#include "control/pool_controller.hpp"
#include "input/names.hpp"

namespace podpool {
namespace {

constexpr Duration silence_worth_telling = 1min;

}  // namespace

HostedScheduler::HostedScheduler(PoolContext& context, PoolController& pool)
    : context_(context),
      pool_(pool),
      spec_(scheduler_spec_of(pool.spec())),
      credentials_(context.backend.open_credentials(spec_)),
      silence_timer_(pool.outages()) {}

void HostedScheduler::reconfigure() {
  pods_.reconfigure(std::exchange(spec_, scheduler_spec_of(pool_.spec())).container);
}

const SchedulerRecord& HostedScheduler::record() const { return pool_.intent().scheduler; }

SchedulerView HostedScheduler::view() const {
  const Moment at{context_.runtime.now(), context_.runtime.wall_time()};
  SchedulerView seen = view_scheduler(record(), state_, at);
  const auto timeout = first_call_timeout();
  const auto silence = timeout ? silence_of(*timeout) : std::nullopt;
  if (!silence || seen.phase != SchedulerPhase::running) return seen;
  return {SchedulerPhase::ended, seen.pod,
          Failure{record().pod, "StartupTimeout", *silence, std::nullopt, at.wall}};
}

std::optional<Duration> HostedScheduler::first_call_timeout() const {
  const auto& hold = pool_.ledger().staged().hold;
  return hold && !hold->released ? std::nullopt : spec_.policy.startup_timeout;
}

std::optional<std::string> HostedScheduler::silence_of(Duration length) const {
  if (pool_.spec().scheduler_kind() == SchedulerKind::custom ||
      last_phase_ != SchedulerPhase::running || silence_timer_.silence() < length) {
    return std::nullopt;
  }
  return fmt::format("it has not called the daemon for {}: it hangs, or cannot reach {}",
                     format_age(length), context_.daemon_access.url);
}

bool HostedScheduler::is_wanted() const {
  return pool_.phase() == PoolPhase::active && spec_.scheduler != nullptr;
}

Wish HostedScheduler::wish() const {
  const int pods = state_.committed();
  const bool is_to_come = view().phase == SchedulerPhase::waiting || gets_successors();
  const int wanted = std::max(pods, is_wanted() && is_to_come ? 1 : 0);
  const int guaranteed = spec_.origin ? pods : wanted;
  return {guaranteed, pods, wanted, wanted, pool_.next_worker_requests()};
}

void HostedScheduler::run_pass(const Moment& at) {
  state_.advance(at);
  const SchedulerPhase own_phase = view_scheduler(record(), state_, at).phase;
  if (std::exchange(last_phase_, own_phase) != SchedulerPhase::running) silence_timer_.renew();
  if (const auto timeout = first_call_timeout(); timeout && silence_timer_.silence() < *timeout)
    run_pass_by(at.now + *timeout - silence_timer_.silence());
  const PoolPhase phase = pool_.phase();
  pods_.count_usage(has_its_name(phase));
  pods_.report_to_budget(phase, wish());
  if (!may_act() || !state_.view_is_whole()) return;

  if (at.now < retry_at_) {
    run_pass_by(retry_at_);
  } else if (phase == PoolPhase::deleting) {
    erase_credentials();
  } else {
    keep_record();
  }
  Plan plan = phase == PoolPhase::deleting ? plan_removal(state_, at.now)
                                           : plan_scheduler(record(), state_, at.now);
  if (!is_wanted() || credentials_are_ != CredentialsAre::prepared) plan.creates.clear();
  pods_.carry_out(plan);
  if (!plan.creates.empty()) pods_.report_to_budget(phase, wish());
  if (is_wanted() && state_.committed() == 0) pods_.review_expected_requests(at.now);
  pods_.look_up_cause(at.now);
  run_pass_by(plan.next_pass);
}

/// One step at a time, each from what is stored.
void HostedScheduler::keep_record() {
  const SchedulerView seen = view();
  const SchedulerRecord& stored = record();
  const SchedulerRecord vacant{.key_digest = stored.key_digest};
  if (!pool_.spec().hosts_scheduler()) {
    if (stored.pod.empty()) return;
    // Nobody else would ever lift its busy list.
    if (ScaleRequests* requests = pool_.scale_requests())
      requests->scale({.busy = std::vector<std::string>()}, [](const auto& /*effect*/) {});
    return store(vacant);
  }
  if (seen.phase == SchedulerPhase::ended && gets_successors()) {
    log::warn("the scheduler has ended, and gets a successor",
              {{"pool", spec_.pool_name()}, {"cause", seen.end->cause()}});
    return store(vacant);
  }
  if (!is_wanted()) return;
  const bool is_unseen = seen.pod == nullptr && seen.phase <= SchedulerPhase::pending;
  if (is_unseen && credentials_are_ != CredentialsAre::prepared) return prepare_credentials();
  if (is_unseen && (stored.pod.empty() || stored.key_digest != key_digest_)) {
    const std::string drawn = generate_name(spec_.name_prefix, context_.runtime.random());
    return store({key_digest_, stored.pod.empty() ? drawn : stored.pod});
  }
  const bool is_replaceable = seen.phase == SchedulerPhase::pending ||
                              (seen.phase == SchedulerPhase::running && stored.address.empty());
  if (!is_replaceable || seen.pod == nullptr) return;
  // No worker has its address, so a changed template can take effect.
  const Pod& pod = seen.pod->pod;
  if (pod.template_hash != spec_.policy.template_hash) return store(vacant);
  if (seen.phase == SchedulerPhase::pending && pod.phase == Phase::running && !pod.ip.empty()) {
    store({stored.key_digest, pod.name, pod.uid, scheduler_address(*spec_.scheduler, pod.ip)});
  }
}

void HostedScheduler::prepare_credentials() {
  if (pool_.awaits_secrets()) return;
  retry_at_ = never;
  credentials_->prepare([this] { return may_act() && is_wanted(); },
                        [this](const WriteResult& result) {
                          if (result.outcome == WriteOutcome::done) {
                            credentials_are_ = CredentialsAre::prepared;
                            key_digest_ = result.id;
                          }
                          Trouble trouble = result.trouble;
                          trouble.message.insert(0, "cannot store its credentials and files: ");
                          on_step_done(result.failed() ? std::optional(trouble) : std::nullopt);
                        });
}

void HostedScheduler::erase_credentials() {
  if (credentials_are_ == CredentialsAre::erased || context_.runtime.now() < pods_.empty_from())
    return;
  retry_at_ = never;
  credentials_->erase(
      [this] { return may_act(); },
      [this](const WriteResult& result) {
        if (result.outcome == WriteOutcome::done) credentials_are_ = CredentialsAre::erased;
        on_step_done(result.failed() ? std::optional(result.trouble) : std::nullopt);
      });
}

void HostedScheduler::store(SchedulerRecord fresh) {
  retry_at_ = never;
  if (fresh.pod.empty()) credentials_are_ = CredentialsAre::unknown;
  const auto apply = [before = record(), fresh = std::move(fresh)](Intent& staged) {
    if (staged.scheduler != before) return false;  // Another leader came first.
    staged.scheduler = fresh;
    // So that the next need not wait for its turn.
    if (!before.uid.empty() && staged.hold) staged.hold->released = true;
    if (!before.address.empty()) forget_scheduler_calls(staged);
    return true;
  };
  pool_.ledger().submit(
      {apply, [this](const std::optional<Trouble>& trouble) { on_step_done(trouble); }});
}

void HostedScheduler::on_step_done(std::optional<Trouble> trouble) {
  const Instant now = context_.runtime.now();
  if (trouble && (!step_trouble_ || step_trouble_->message != trouble->message)) {
    log::warn("cannot keep a scheduler",
              {{"pool", spec_.pool_name()}, {"error", trouble->message}});
  }
  if (!trouble) backoff_.reset();
  retry_at_ = trouble ? now + backoff_.next(context_.runtime.random()) : now;
  step_trouble_ = std::move(trouble);
  run_pass_by(now);
}

Instant HostedScheduler::empty_from() const {
  return credentials_are_ == CredentialsAre::erased ? pods_.empty_from() : never;
}

std::optional<Trouble> HostedScheduler::trouble() const {
  const SchedulerView seen = view();
  if (seen.end) return Trouble{Reason::workers_failing, seen.end->cause()};
  if (seen.phase == SchedulerPhase::running) {
    if (seen.pod != nullptr && seen.pod->pod.node_lost)
      return Trouble{Reason::not_ready, "its node has stopped reporting"};
    const auto silence = silence_of(silence_worth_telling);
    return silence ? std::optional(Trouble{Reason::not_ready, *silence}) : std::nullopt;
  }
  if (const auto& defect = pool_.spec().defect)
    return Trouble{Reason::invalid_template, defect->message};
  if (step_trouble_) return step_trouble_;
  if (seen.pod != nullptr) {
    const Trouble cause = state_.why_waiting(*seen.pod);
    return is_fault(cause.reason) ? cause : state_.repeated_failure().value_or(cause);
  }
  return obstacle_to_growth(state_, 1, {.watch = pods_.watch_trouble()});
}

void HostedScheduler::add_to(PoolStatus& status) const {
  status.counts.stuck_terminating += state_.roster().counts().stuck_terminating;
  if (!pool_.spec().hosts_scheduler()) return;
  const SchedulerView seen = view();
  const auto cause = trouble();
  status.scheduler = {.phase = seen.phase};
  if (seen.end) status.scheduler = {seen.phase, seen.end->reason, seen.end->message};
  if (pool_.phase() == PoolPhase::deleting) status.scheduler->phase = SchedulerPhase::ended;
  if (!cause || status.scheduler->phase == SchedulerPhase::ended) return;
  status.scheduler = {seen.phase, std::string(name_of(cause->reason)), cause->message};
  status.below_share += state_.allowance().below_share;
  if (!status.problem && is_fault(cause->reason)) {
    status.problem = Trouble{
        cause->reason, joined("the scheduler", joined(name_of(cause->reason), cause->message))};
  }
}

void HostedScheduler::run_pass_by(Instant when) { pool_.run_pass_by(when); }

bool HostedScheduler::may_act() const { return pool_.may_act(); }

bool HostedScheduler::may_create(const Plan::Create& create) const {
  return is_wanted() && create.name == record().pod && is_still_unmade(state_, create.name);
}

bool HostedScheduler::may_delete(const Worker& victim) const {
  return pool_.phase() == PoolPhase::deleting || victim.pod.name != record().pod;
}

void HostedScheduler::fill_in(const Plan::Create& /*create*/, PodWriter::Creation& creation) const {
  creation.variables = variables_for_scheduler(spec_, context_.daemon_access);
}

}  // namespace podpool
