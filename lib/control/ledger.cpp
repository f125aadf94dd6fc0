#include "control/ledger.hpp"

#include <fmt/core.h>

#include "base/invariant.hpp"
#include "base/log.hpp"
#include "pool/intent_format.hpp"

namespace podpool {

Ledger::Ledger(Runtime& runtime, StateStore& store, Client& client)
    : runtime_(runtime),
      store_(store),
      client_(client),
      alarm_(runtime.make_alarm([this] { step(); })) {
  alarm_->ring_by(runtime.now());
}

std::optional<Trouble> Ledger::hold() const { return loaded() ? std::nullopt : trouble_; }

void Ledger::open(const Intent& first) {
  if (!has_stored()) staged_ = committed_ = first;
  alarm_->ring_by(runtime_.now());
}

void Ledger::submit(Change change) {
  if (const auto lack = client_.lack_of_authority()) return change.done(lack);
  if (damaged()) return change.done(trouble_);
  queue_.push_back({std::move(change), runtime_.now() + patience});
  step();
}

void Ledger::reload() {
  if (at_rest()) activity_ = Activity::must_load;
  alarm_->ring_by(runtime_.now());
}

void Ledger::fail_all(const Trouble& trouble) {
  std::vector<Waiting> changes = std::exchange(batch_, {});
  std::ranges::move(queue_, std::back_inserter(changes));
  queue_.clear();
  abandon_attempt();
  finish(std::move(changes), trouble);
}

void Ledger::finish(std::vector<Waiting> changes, const std::optional<Trouble>& trouble) {
  for (Waiting& waiting : changes) std::exchange(waiting.change.done, nullptr)(trouble);
}

void Ledger::step() {
  const Instant now = runtime_.now();
  expire(now);
  if (!in_flight() && now >= retry_at_) {
    if (activity_ == Activity::must_load) {
      load();
    } else if (attempt_) {
      write();
    } else if (client_.started() && !queue_.empty()) {
      stage();
    }
  }
  if (now < retry_at_) alarm_->ring_by(retry_at_);
  if (!queue_.empty()) alarm_->ring_by(queue_.front().deadline);
  if (!batch_.empty() && !in_flight()) alarm_->ring_by(batch_.front().deadline);
}

void Ledger::expire(Instant now) {
  std::vector<Waiting> late;
  if (!in_flight() && !batch_.empty() && batch_.front().deadline <= now) {
    late = std::exchange(batch_, {});
    abandon_attempt();
  }
  for (; !queue_.empty() && queue_.front().deadline <= now; queue_.pop_front()) {
    late.push_back(std::move(queue_.front()));
  }
  if (late.empty()) return;
  finish(std::move(late),
         trouble_.value_or(Trouble{.message = "the API server is slow to answer"}));
}

void Ledger::stage() {
  invariant(batch_.empty(), "one batch is written at a time");
  if (const auto lack = client_.lack_of_authority()) return fail_all(*lack);
  bool changed = fence_ == Fence::needed;
  for (; !queue_.empty(); queue_.pop_front()) {
    changed = queue_.front().change.apply(staged_) || changed;
    batch_.push_back(std::move(queue_.front()));
  }
  if (!changed) return finish(std::exchange(batch_, {}), std::nullopt);
  client_.tidy(staged_);
  ++staged_.serial;
  attempt_ = encode_intent(staged_);
  client_.on_write_begun(attempt_->size());
  write();
}

void Ledger::write() {
  invariant(loaded() && attempt_, "only state that was read is replaced");
  activity_ = Activity::writing;
  store_.store(
      {attempt_.value_or(""), version_}, [this] { return !client_.lack_of_authority(); },
      [this](const WriteResult& result) {
        activity_ = attempt_ ? Activity::idle : Activity::must_load;
        if (attempt_) on_write(result);
        step();
      });
}

void Ledger::on_write(const WriteResult& result) {
  if (result.outcome == WriteOutcome::done) return commit(result.id);
  if (result.outcome == WriteOutcome::conflict) {
    activity_ = Activity::must_load;
    return;
  }
  if (result.outcome == WriteOutcome::withdrawn) {
    return fail_all(client_.lack_of_authority().value_or(result.trouble));
  }
  Trouble trouble = result.trouble;
  trouble.message = fmt::format("cannot write {}: {}", store_.location(), trouble.message);
  pause(Access::write, trouble);
  if (!is_transient(trouble.reason)) fail_all(trouble);
}

void Ledger::commit(std::string version) {
  version_ = std::move(version);
  committed_ = staged_;
  attempt_.reset();
  trouble_.reset();
  backoff_.reset();
  fence_ = Fence::in_place;
  client_.on_committed();
  // After a lapse a new leader may have loaded the state just before this write landed.
  finish(std::exchange(batch_, {}), client_.lack_of_authority());
}

void Ledger::load() {
  activity_ = Activity::loading;
  store_.load([this](const StateStore::Loaded& loaded) {
    activity_ = Activity::must_load;
    on_load(loaded);
    step();
  });
}

void Ledger::on_load(const StateStore::Loaded& loaded) {
  const StoredState stored = loaded ? loaded->value_or(StoredState()) : StoredState();
  const auto intent = stored.version.empty() ? committed_ : decode_intent(stored.text);
  if (!loaded || !intent) {
    Trouble trouble = loaded ? Trouble{Reason::held} : loaded.error();
    trouble.message =
        loaded ? fmt::format("the state in {} {}", store_.location(), intent.error().message)
               : fmt::format("cannot read {}: {}", store_.location(), trouble.message);
    if (loaded) contents_ = Contents::damaged;
    pause(Access::load, trouble);
    if (!is_transient(trouble.reason)) fail_all(trouble);
    return client_.on_loaded(false);
  }

  contents_ = Contents::sound;
  activity_ = Activity::idle;
  // That it can be read says nothing of a refusal to write it.
  if (trouble_ && (failed_access_ == Access::load || is_transient(trouble_->reason))) {
    trouble_.reset();
  }
  if (attempt_ == stored.text) return commit(stored.version);  // Only the reply was lost.

  // Another writer came first, so the batch is applied again, to what that one stored.
  if (attempt_)
    pause(Access::write, {Reason::throttled, store_.location() + " keeps changing under podpool"});
  queue_.insert(queue_.begin(), std::move_iterator(batch_.begin()),
                std::move_iterator(batch_.end()));
  batch_.clear();
  attempt_.reset();
  fence_ = Fence::needed;
  const bool adopted = std::exchange(version_, stored.version) != stored.version && has_stored();
  staged_ = committed_ = *intent;
  client_.on_loaded(adopted);
}

void Ledger::abandon_attempt() {
  if (!std::exchange(attempt_, std::nullopt)) return;
  staged_ = committed_;
  fence_ = Fence::needed;
  if (!in_flight()) activity_ = Activity::must_load;
}

void Ledger::pause(Access failed, Trouble trouble) {
  if (!trouble_ || trouble_->message != trouble.message) {
    log::warn("cannot keep a pool's state", {{"error", trouble.message}});
  }
  retry_at_ = runtime_.now() + std::max(backoff_.next(runtime_.random()), trouble.retry_after);
  trouble_ = std::move(trouble);
  failed_access_ = failed;
}

}  // namespace podpool
