#include "control/user_pool.hpp"

#include <fmt/core.h>

#include "base/log.hpp"
#include "pods/secrets.hpp"

namespace podpool {
namespace {

constexpr Duration patience_for_successor = 1h;

auto changing_parts(auto& origin) { return std::tie(origin.hub_groups, origin.hosting); }

}  // namespace

Refusal name_taken(std::string_view pool) {
  return {Refusal::Kind::conflict, fmt::format("the name '{}' is taken", pool)};
}

UserPool::UserPool(PoolContext& context, PoolController& pool, std::function<void()> on_ended)
    : context_(context),
      pool_(pool),
      on_ended_(std::move(on_ended)),
      secrets_(pool.phase() != PoolPhase::claiming && has_secrets(pool.spec())
                   ? SecretsAre::stored
                   : SecretsAre::absent),
      expiry_timer_(pool.outages()),
      alarm_(context.runtime.make_alarm([this] { advance(); })) {
  pool_.after_each_pass([this] { advance(); });
}

UserPool::~UserPool() {
  pool_.after_each_pass(nullptr);
  pool_.turn_callers_away();
  answer_withdrawn();
  for (const auto& entry : claims_) {
    entry.second(Refusal{.message = "this replica stopped running the pool"});
  }
}

void UserPool::claim(Secrets secrets, OnAnswer<Claim> reply) {
  if (pool_.phase() == PoolPhase::deleting) return reply(pool_.refusal().value());
  renew();
  const std::uint64_t number = ++claims_taken_;
  claims_[number] = std::move(reply);
  pool_.set_awaits_secrets(!secrets.empty() && secrets_ != SecretsAre::stored);

  const auto outcome = std::make_shared<Claim>(Claim::existed);
  const auto apply = [this, outcome](Intent& staged) {
    *outcome = staged.origin ? Claim::existed : Claim::made;
    if (!staged.origin) staged.origin = pool_.spec().origin;
    return *outcome == Claim::made;
  };
  auto done = [=, this, secrets = std::move(secrets)](const std::optional<Trouble>& trouble) {
    const PoolPhase phase = pool_.phase();
    if (phase == PoolPhase::name_taken) return settle_claim(number, name_taken(pool_.spec().name));
    if (trouble) return settle_claim(number, Refusal{.message = trouble->message});
    if (phase == PoolPhase::deleting) return settle_claim(number, pool_.refusal().value());
    if (secrets.empty()) return settle_claim(number, *outcome);
    // An earlier leader made the record, and may have stored them too.
    if (*outcome == Claim::existed && claims_taken_ == 1) secrets_ = SecretsAre::stored;
    store_secrets(number, secrets, *outcome);
  };
  pool_.ledger().submit({apply, std::move(done)});
}

void UserPool::store_secrets(std::uint64_t number, const Secrets& secrets, Claim outcome) {
  const auto done = [=, this](const WriteResult& result) {
    if (result.outcome == WriteOutcome::done) {
      secrets_ = SecretsAre::stored;
      return settle_claim(number, outcome);
    }
    if (result.outcome == WriteOutcome::uncertain)
      secrets_ = std::max(secrets_, SecretsAre::in_doubt);
    const Refusal refusal{.message = "cannot store the pool's secrets: " + result.trouble.message};
    const bool is_lasting = result.failed() && !is_transient(result.trouble.reason);
    if (is_lasting && secrets_ != SecretsAre::stored && claims_.size() == 1)
      return withdraw(number, refusal);
    settle_claim(number, refusal);
  };
  pool_.store().store_secrets(secrets, [this] { return may_write(); }, done);
}

/// Its workers could never start, and its caller is told that there is no pool. The answer waits
/// until that is so, or a repeat would hear that the pool is being deleted, and not the cause.
void UserPool::withdraw(std::uint64_t number, const Refusal& refusal) {
  withdrawn_.emplace_back([reply = claims_.extract(number).mapped(), refusal] { reply(refusal); });
  answer_withdrawn_by_ = std::min(answer_withdrawn_by_, context_.runtime.now() + Ledger::patience);
  end(EndReason::secret_refused, [this](const std::optional<Refusal>& /*failure*/) { wake(); });
}

void UserPool::answer_withdrawn() {
  answer_withdrawn_by_ = never;
  for (const auto& answer : std::exchange(withdrawn_, {})) answer();
}

void UserPool::settle_claim(std::uint64_t number, Result<Claim, Refusal> outcome) {
  if (outcome || secrets_ == SecretsAre::stored) pool_.set_awaits_secrets(false);
  wake();
  claims_.extract(number).mapped()(std::move(outcome));
}

bool UserPool::begin_ending(Intent& intent, Ending ending) const {
  if (intent.deleting) return false;
  ending.at = std::chrono::floor<std::chrono::milliseconds>(context_.runtime.wall_time());
  intent.deleting = std::move(ending);
  return true;
}

void UserPool::end(EndReason reason, std::function<void(std::optional<Refusal>)> reply) {
  if (pool_.phase() == PoolPhase::deleting) return reply(std::nullopt);
  pool_.ledger().submit({[this, reason](Intent& staged) { return begin_ending(staged, {reason}); },
                         [reply = std::move(reply)](const std::optional<Trouble>& trouble) {
                           if (trouble) return reply(Refusal{.message = trouble->message});
                           reply(std::nullopt);
                         }});
}

void UserPool::advance() {
  if (context_.runtime.now() >= answer_withdrawn_by_) answer_withdrawn();
  alarm_->ring_by(answer_withdrawn_by_);
  const PoolPhase phase = pool_.phase();
  if (phase == PoolPhase::claiming || phase == PoolPhase::name_taken) {
    if (claims_.empty()) finish();
    return;
  }
  if (!may_act(phase)) return;
  const Instant now = context_.runtime.now();
  if (now < retry_at_) return alarm_->ring_by(retry_at_);
  alarm_->ring_by(phase == PoolPhase::deleting ? erase(now) : keep_up());
}

std::optional<Ending> UserPool::reason_to_end() const {
  const HostedScheduler* scheduler = pool_.scheduler();
  if (scheduler != nullptr) {
    const auto end = scheduler->view().end;
    if (end && !scheduler->gets_successors()) return ending_for(*end);
  }
  const bool needs_no_program = scheduler != nullptr || pool_.spec().demand;
  if (needs_no_program && pool_.phase() == PoolPhase::revoked && pool_.state().committed() == 0)
    return Ending{EndReason::revoked};
  if (!is_kept_by_scheduler() && expiry_timer_.has_run_out(longest_silence()))
    return Ending{EndReason::expired};
  const auto& idle_timeout = pool_.spec().policy.idle_timeout;
  if (!idle_timeout || pool_.idle_time() < *idle_timeout) return std::nullopt;
  const auto silence = scheduler != nullptr ? scheduler->silence_of(*idle_timeout) : std::nullopt;
  if (silence) return Ending{.reason = EndReason::scheduler_failed, .detail = *silence};
  return Ending{EndReason::idle};
}

/// Its pod shows that it lives, even while it is too busy to call.
bool UserPool::is_kept_by_scheduler() const {
  return pool_.scheduler() != nullptr && pool_.scheduler()->view().phase == SchedulerPhase::running;
}

/// A scheduler that only sizes the pool may be long in being replaced, while the workers work on.
Duration UserPool::longest_silence() const {
  const PoolSpec& spec = pool_.spec();
  return spec.is_only_sized_by_scheduler() && pool_.is_working()
             ? std::max<Duration>(spec.expire_after, patience_for_successor)
             : spec.expire_after;
}

Instant UserPool::keep_up() {
  const PoolSpec& spec = pool_.spec();
  if (std::exchange(had_demand_, pool_.has_demand()) || had_demand_) renew();
  if (const auto ending = reason_to_end()) {
    const bool lacks_work =
        ending->reason == EndReason::idle || ending->reason == EndReason::expired;
    const WorkSearch search = lacks_work ? pool_.search_for_work() : WorkSearch::found_none;
    if (search == WorkSearch::found_some) renew();
    if (search != WorkSearch::found_none) return context_.runtime.now() + 1s;
    store([this](Intent& staged) {
      const auto reason = reason_to_end();
      return reason && begin_ending(staged, *reason);
    });
  } else if (changing_parts(*pool_.intent().origin) != changing_parts(*spec.origin)) {
    store([&spec](Intent& staged) {
      if (staged.origin) changing_parts(*staged.origin) = changing_parts(*spec.origin);
      return staged.origin.has_value();
    });
  }
  const Instant expiry =
      is_kept_by_scheduler() ? never : expiry_timer_.silent_since() + longest_silence();
  if (retry_at_ == never) return never;
  if (!spec.policy.idle_timeout) return expiry;
  return std::min(expiry, context_.runtime.now() + *spec.policy.idle_timeout - pool_.idle_time());
}

void UserPool::store(std::function<bool(Intent&)> change) {
  retry_at_ = never;
  pool_.ledger().submit(
      {std::move(change), [this](const std::optional<Trouble>& trouble) {
         retry_at_ = context_.runtime.now() + (trouble ? 1s : 0s);
         if (trouble) pool_.note_outage();
         if (const auto& ending = pool_.intent().deleting) {
           log::info(ending->reason == EndReason::expired || ending->reason == EndReason::idle
                         ? "pool expired"
                         : "pool ends",
                     {{"pool", pool_.spec().name}, {"reason", name_of(ending->reason)}});
         }
         wake();
       }});
}

Instant UserPool::erase(Instant now) {
  if (!claims_.empty() || !may_write()) return never;
  if (now < pool_.empty_from()) return pool_.empty_from();
  if (!pool_.ledger().at_rest()) return now + 100ms;
  if (secrets_ == SecretsAre::absent && !pool_.ledger().has_stored()) {
    finish();
    return never;
  }
  retry_at_ = never;
  const Permit permit = [this] { return may_write(); };
  if (secrets_ != SecretsAre::absent) {
    pool_.store().erase_secrets(permit, [this](const WriteResult& result) {
      if (result.outcome != WriteOutcome::done) return on_erase_failed(result);
      secrets_ = SecretsAre::absent;
      retry_at_ = {};
      wake();
    });
    return never;
  }
  pool_.store().erase(pool_.ledger().version(), permit, [this](const WriteResult& result) {
    if (result.outcome != WriteOutcome::done) return on_erase_failed(result);
    finish();
  });
  return never;
}

void UserPool::on_erase_failed(const WriteResult& result) {
  retry_at_ = context_.runtime.now() + backoff_.next(context_.runtime.random());
  if (result.outcome == WriteOutcome::conflict) pool_.ledger().reload();
  if (result.failed()) {
    log::warn("cannot delete a pool's state",
              {{"pool", pool_.spec().name}, {"error", result.trouble.message}});
  }
  wake();
}

void UserPool::finish() {
  pool_.end();
  on_ended_();
}

}  // namespace podpool
