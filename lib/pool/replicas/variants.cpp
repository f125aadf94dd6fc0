// What a pool learns of its variants. What it does about that is in planner.cpp.
#include <algorithm>

#include "pool/replicas/replicas_state.hpp"
#include "pool/replicas/variant_choice.hpp"

namespace podpool {

int ReplicasState::counted() const {
  const ReplicasRoster::Counts& counts = replicas_.counts();
  return committed() - roster_.counts().leaving + counts.recalled + counts.yielding -
         (probe() == nullptr ? 0 : 1);
}

std::size_t ReplicasState::next_variant(Instant now) const {
  return VariantChoice(*this, now).next().value_or(0);
}

int ReplicasState::max_pods() const {
  int most = policy().variants.empty() ? policy().max : 0;
  for (const VariantPolicy& variant : policy().variants) most += variant.max;
  return std::min(most, policy().max);
}

std::vector<VariantStatus> ReplicasState::variant_statuses() const {
  std::vector<VariantStatus> statuses;
  for (std::size_t i = 0; i < rooms_.size(); ++i) {
    const VariantPolicy& variant = policy().variants[i];
    statuses.push_back({variant.name, variant.max, replicas_.counts(i).occupying});
    if (rooms_[i].is_lacking()) statuses.back().lack = rooms_[i].trouble();
  }
  return statuses;
}

int ReplicasState::spare(std::size_t variant) const {
  const int pods = replicas_.counts(variant).occupying + launches().count(variant);
  return std::max(0, policy().variants.at(variant).max - pods);
}

int ReplicasState::spare_elsewhere(std::size_t variant, Instant now) const {
  int pods = 0;
  for (std::size_t other = 0; other < rooms_.size(); ++other) {
    const VariantRoom& room = rooms_[other];
    const bool is_worth_a_try = !room.is_lacking() || now >= room.retry_at();
    if (other < variant ? room.is_found() : other > variant && is_worth_a_try) pods += spare(other);
  }
  return pods;
}

const std::string* ReplicasState::probe() const {
  if (probe_.empty() || target_ == 0) return nullptr;
  const Worker* worker = roster_.find(probe_);
  if (worker == nullptr) return launches().contains(probe_) ? &probe_ : nullptr;
  // Once it runs, it is the replacement of the first worker to leave a worse variant.
  const bool is_extra =
      !worker->has_run() || (worker->proven_at != never && roster_.counts().leaving == 0);
  return worker->occupies() && !worker->is_leaving() && is_extra ? &probe_ : nullptr;
}

Pacer::Ticket ReplicasState::on_create_sent(const Creation& creation, Instant now) {
  if (creation.purpose == Creation::Purpose::probe) probe_ = creation.name;
  return PoolState::on_create_sent(creation, now);
}

void ReplicasState::on_create_reply(const Creation& creation, Pacer::Ticket ticket,
                                    const WriteResult& result, const Moment& at) {
  const bool turned_down = result.outcome == WriteOutcome::refused &&
                           !is_transient(result.trouble.reason) && creation.variant < rooms_.size();
  if (turned_down) note_lack(creation.variant, result.trouble, at);
  // The pool as a whole need not slow down while it has another way.
  const bool goes_on = turned_down && (creation.purpose == Creation::Purpose::probe ||
                                       spare_elsewhere(creation.variant, at.now) > 0);
  PoolState::on_create_reply(creation, ticket,
                             goes_on ? WriteResult{WriteOutcome::withdrawn} : result, at);
}

void ReplicasState::on_started_running(const Worker& worker) {
  if (rooms_.empty() || worker.outdated) return;
  VariantRoom& room = rooms_.at(worker.rank);
  if (!room.is_news(worker.first_seen)) return;
  room.on_started();
  note_best_variant();
}

void ReplicasState::on_ended_early(const Worker& worker, const Moment& at) {
  const bool was_probe = worker.pod.name == probe_;
  if (rooms_.empty() || !(crash_loop_.tripped() || was_probe)) return;
  note_lack(worker.rank, {Reason::workers_failing, crash_loop_.message()}, at);
  if (spare_elsewhere(worker.rank, at.now) > 0 || was_probe) crash_loop_.clear();
}

void ReplicasState::note_lack(std::size_t variant, Trouble trouble, const Moment& at) {
  rooms_.at(variant).on_lack(std::move(trouble), at.now, at.random);
  note_best_variant();
}

void ReplicasState::note_best_variant() {
  const auto best = std::ranges::find_if(rooms_, &VariantRoom::is_found);
  const auto index = static_cast<std::size_t>(best - rooms_.begin());
  if (std::exchange(best_found_, index) == index) return;
  for (const Worker* worker : roster_.all()) rederive(*worker);
}

}  // namespace podpool
