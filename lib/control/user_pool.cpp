#include "control/user_pool.hpp"

#include <fmt/core.h>

#include "base/log.hpp"

namespace podpool {

Refusal name_taken(std::string_view pool) {
  return {Refusal::Kind::conflict, fmt::format("the name '{}' is taken", pool)};
}

UserPool::UserPool(Parts parts)
    : parts_(std::move(parts)), silence_(parts_.context.runtime.now()) {}

UserPool::~UserPool() {
  for (const auto& entry : claims_) {
    entry.second(Refusal{.message = "this replica stopped running the pool"});
  }
}

bool UserPool::is_stored() const {
  const auto& stored = parts_.ledger.committed().origin;
  const auto& ours = parts_.spec.origin;
  return stored && ours && stored->order == ours->order;
}

bool UserPool::name_is_taken() const {
  if (stage_ == Stage::claiming && parts_.ledger.damaged()) return true;
  if (is_stored() || !parts_.ledger.loaded()) return false;
  return parts_.ledger.has_stored() || parts_.state.roster().has_pods();
}

void UserPool::claim(Secrets secrets, ClaimReply reply) {
  const Refusal ending{Refusal::Kind::conflict,
                       fmt::format("pool '{}' is being deleted", parts_.spec.name)};
  if (parts_.ledger.committed().deleting) return reply(ending);
  renew();
  const std::uint64_t number = ++claims_taken_;
  claims_[number] = std::move(reply);
  const auto outcome = std::make_shared<Claim>(Claim::existed);
  const auto apply = [this, outcome](Intent& staged) {
    *outcome = staged.origin ? Claim::existed : Claim::made;
    if (!staged.origin) staged.origin = parts_.spec.origin;
    return *outcome == Claim::made;
  };
  auto done = [=, this, secrets = std::move(secrets)](const std::optional<Trouble>& trouble) {
    if (name_is_taken()) return settle_claim(number, name_taken(parts_.spec.name));
    if (trouble) return settle_claim(number, Refusal{.message = trouble->message});
    if (parts_.ledger.committed().deleting) return settle_claim(number, ending);
    if (secrets.empty()) return settle_claim(number, *outcome);
    parts_.store.store_secrets(
        secrets, [this] { return may_write(); },
        [=, this](const WriteResult& result) {
          if (result.outcome == WriteOutcome::done) return settle_claim(number, *outcome);
          settle_claim(number, Refusal{.message = "cannot store the pool's secrets: " +
                                                  result.trouble.message});
        });
  };
  parts_.ledger.submit({apply, std::move(done)});
}

void UserPool::settle_claim(std::uint64_t number, Result<Claim, Refusal> outcome) {
  if (stage_ < Stage::held && is_stored()) stage_ = Stage::held;
  parts_.wake();
  claims_.extract(number).mapped()(std::move(outcome));
}

void UserPool::end(std::function<void(std::optional<Refusal>)> reply) {
  if (parts_.ledger.committed().deleting) return reply(std::nullopt);
  parts_.ledger.submit({[](Intent& staged) { return !std::exchange(staged.deleting, true); },
                        [reply = std::move(reply)](const std::optional<Trouble>& trouble) {
                          if (trouble) return reply(Refusal{.message = trouble->message});
                          reply(std::nullopt);
                        }});
}

Instant UserPool::advance(bool cluster_is_away) {
  if (stage_ >= Stage::erasing) return never;
  if (is_stored()) {
    stage_ = Stage::held;
  } else if (claims_.empty() && (stage_ == Stage::claiming || parts_.ledger.loaded())) {
    stage_ = Stage::over;
  }
  const Instant now = parts_.context.runtime.now();
  if (stage_ != Stage::held) return never;
  if (now < retry_at_) return retry_at_;
  return parts_.ledger.committed().deleting ? erase(now) : expire(now, cluster_is_away);
}

Instant UserPool::expire(Instant now, bool cluster_is_away) {
  if (cluster_is_away || !may_write() || !parts_.state.view_is_whole()) renew();
  if (const Instant due = silence_.deadline(parts_.spec.expire_after, now); now < due) return due;

  retry_at_ = never;
  const auto apply = [this, since = silence_.since()](Intent& staged) {
    // A call that arrives while this waits for its turn calls it off.
    return silence_.since() == since && !std::exchange(staged.deleting, true);
  };
  parts_.ledger.submit({apply, [this](const std::optional<Trouble>& trouble) {
                          retry_at_ = {};
                          if (trouble) renew();
                          if (parts_.ledger.committed().deleting) {
                            log::info("pool expired", {{"pool", parts_.spec.name}});
                          }
                          parts_.wake();
                        }});
  return never;
}

Instant UserPool::erase(Instant now) {
  const PoolState& state = parts_.state;
  if (!state.view_is_whole() || state.roster().has_pods() || state.launches().size() > 0 ||
      state.creates().in_flight() > 0 || !claims_.empty() || !may_write()) {
    return never;
  }
  if (now < state.doubt_ends_at()) return state.doubt_ends_at();
  if (!parts_.ledger.at_rest()) return now + 100ms;
  if (!parts_.ledger.has_stored()) {
    stage_ = Stage::over;
    return never;
  }
  stage_ = Stage::erasing;
  const auto done = [this](const WriteResult& result) {
    stage_ = result.outcome == WriteOutcome::done ? Stage::over : Stage::held;
    Runtime& runtime = parts_.context.runtime;
    retry_at_ = runtime.now() + backoff_.next(runtime.random());
    if (result.outcome == WriteOutcome::conflict) parts_.ledger.reload();
    if (result.failed()) {
      log::warn("cannot delete a pool's state",
                {{"pool", parts_.spec.name}, {"error", result.trouble.message}});
    }
    parts_.wake();
  };
  parts_.store.erase(parts_.ledger.version(), [this] { return may_write(); }, done);
  return never;
}

}  // namespace podpool
