#include "pool/roster.hpp"

#include <algorithm>
#include <tuple>

#include "base/invariant.hpp"

namespace podpool {
namespace {

std::tuple<int, int, int> worth(const Worker& worker) {
  const int rank = -worker.rank;
  if (worker.pod.phase == Phase::pending) return {worker.pod.node.empty() ? 0 : 1, rank, 0};
  if (worker.pod.node_lost) return {2, rank, 0};
  if (!worker.pod.ready) return {3, rank, 0};
  return {3, rank, worker.outdated ? 1 : 2};
}

}  // namespace

bool Roster::ByExpendability::operator()(const Worker* a, const Worker* b) const {
  return std::tuple(worth(*a), b->pod.created, b->serial) <
         std::tuple(worth(*b), a->pod.created, a->serial);
}

bool Roster::ByDeadline::operator()(const Worker* a, const Worker* b) const {
  return std::pair(deadline_of(*a), a->serial) < std::pair(deadline_of(*b), b->serial);
}

bool Roster::ByFirstSight::operator()(const Worker* a, const Worker* b) const {
  return std::pair(a->first_seen, a->serial) < std::pair(b->first_seen, b->serial);
}

bool Roster::ByDeparture::operator()(const Worker* a, const Worker* b) const {
  return std::pair(a->departure.at, a->serial) < std::pair(b->departure.at, b->serial);
}

Instant Roster::deadline_of(const Worker& worker) {
  if (worker.is_gone()) return worker.departure.at + departure_memory;
  return std::min(
      {worker.proven_at, worker.postponed_until, worker.review_at, worker.release_again_at});
}

const Worker* Roster::find(std::string_view name) const {
  const auto found = workers_.find(name);
  return found == workers_.end() ? nullptr : &found->second;
}

std::vector<const Worker*> Roster::at_ip(const std::string& ip) const {
  std::vector<const Worker*> found;
  for (auto at = by_ip_.lower_bound({ip, 0}); at != by_ip_.end() && at->first.first == ip; ++at) {
    found.push_back(at->second);
  }
  return found;
}

std::vector<const Worker*> Roster::all() const {
  std::vector<const Worker*> found;
  found.reserve(workers_.size());
  for (const auto& entry : workers_) found.push_back(&entry.second);
  return found;
}

const Worker* Roster::next_due() const {
  return deadlines_.empty() ? nullptr : *deadlines_.begin();
}

const Worker& Roster::add(Worker worker) {
  if (const Worker* namesake = find(worker.pod.name)) erase(*namesake);
  worker.serial = next_serial_++;
  std::string name = worker.pod.name;
  const Worker& added = workers_.emplace(std::move(name), std::move(worker)).first->second;
  index(added, true);
  index_ips(added, ips_of(added), true);
  return added;
}

void Roster::erase(const Worker& worker) {
  index(worker, false);
  index_ips(worker, ips_of(worker), false);
  if (observer_ != nullptr) observer_->on_erased(worker);
  workers_.erase(workers_.find(worker.pod.name));
}

void Roster::index_ips(const Worker& worker, const Ips& ips, bool adding) {
  for (const std::string& ip : ips) {
    if (ip.empty()) continue;
    if (adding) {
      by_ip_.emplace(std::pair(ip, worker.serial), &worker);
    } else {
      by_ip_.erase({ip, worker.serial});
    }
  }
}

void Roster::tally(const Worker& worker, int step) {
  const auto count = [&](int& counter, bool applies) { counter += applies ? step : 0; };
  const Pod& pod = worker.pod;
  count(counts_.pending, worker.is_pending());
  count(counts_.running, worker.is_running());
  count(counts_.terminating, worker.is_terminating());
  count(counts_.occupying, worker.occupies());
  count(counts_.staying, worker.stays());
  count(counts_.starting, worker.occupies() && !worker.was_ready());
  count(counts_.busy, worker.occupies() && worker.is_busy());
  count(counts_.lost, worker.stays() && worker.pod.node_lost);
  count(counts_.settled, worker.stays() && worker.was_ready() && worker.proven_at == never);
  count(counts_.leaving, worker.occupies() && worker.is_leaving());
  count(counts_.stuck_terminating, !worker.is_gone() && worker.stuck_terminating);
  if (worker.takes_room()) requested_ += pod.requests * step;
  if (worker.occupies()) requested_by_live_ += pod.requests * step;
  if (worker.takes_room() && !pod.node.empty()) requested_on_nodes_ += pod.requests * step;
}

void Roster::index(const Worker& worker, bool adding) {
  const int step = adding ? 1 : -1;
  const auto list = [&](auto& set, bool applies) {
    if (!applies) return;
    const bool changed = adding ? set.insert(&worker).second : set.erase(&worker) == 1;
    invariant(changed, "a worker changes only through Roster::edit");
  };
  const Pod& pod = worker.pod;
  invariant(worker.has_left() == (worker.departure.at != never), "a departure has its time");
  invariant((worker.removal == Removal::postponed) == (worker.postponed_until != never),
            "a postponed delete has its time");

  tally(worker, step);
  if (observer_ != nullptr) observer_->index(worker, step);

  const bool deletable = !worker.is_gone() && !pod.terminating && worker.removal == Removal::none;
  const bool idle = worker.stays() && !worker.is_busy();
  const bool stale = idle && worker.outdated && pod.phase == Phase::pending;
  list(expendable_, idle);
  list(unstarted_, idle && !worker.was_ready() && pod.waiting != Reason::gated);
  list(unexplained_, worker.is_pending() && pod.waits_unexplained());
  list(to_purge_, deletable && (worker.is_retired() || worker.is_free_to_leave() ||
                                pod.phase == Phase::succeeded || stale));
  list(leaving_, worker.is_leaving());
  list(to_release_, worker.is_held() && worker.release == Release::none &&
                        (!worker.is_leaving() || worker.is_free_to_leave()));
  list(failed_, deletable && !worker.is_retired() && pod.phase == Phase::failed);
  list(deadlines_, deadline_of(worker) != never);
  list(departed_, worker.is_gone());

  if (!worker.is_pending()) return;
  const auto reason = static_cast<std::size_t>(pod.waiting);
  waiting_.at(reason) += step;
  const std::string& message = pod.message.empty() ? pod.reason : pod.message;
  int& sharing = messages_.at(reason)[message];
  sharing += step;
  if (sharing == 0) messages_.at(reason).erase(message);
}

}  // namespace podpool
