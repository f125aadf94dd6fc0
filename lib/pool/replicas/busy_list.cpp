#include "pool/replicas/busy_list.hpp"

#include <algorithm>
#include <iterator>

#include "base/address.hpp"

namespace podpool {
namespace {

// Entries that match no worker yet. Far more than the watch is ever behind by.
constexpr std::size_t max_unmatched = 4096;
constexpr std::size_t names_per_worker = 3;  // Its own, and two IPs.
// A kubelet sends a status that it could not deliver again every ten seconds.
constexpr Duration start_reported_within = 30s;

std::size_t hash_of(std::string_view text) { return std::hash<std::string_view>()(text); }

void sort_unique(std::vector<std::size_t>& hashes) {
  std::ranges::sort(hashes);
  hashes.erase(std::ranges::unique(hashes).begin(), hashes.end());
  hashes.shrink_to_fit();
}

}  // namespace

BusyList::BusyList(const std::vector<std::string>& entries, const Roster& roster) {
  if (std::ranges::count(entries, "*") > 0) known_idle_.emplace();
  Hashes unmatched;
  const auto note = [&](std::string_view text, bool matches) {
    (matches ? listed_ : unmatched).push_back(hash_of(text));
    return matches;
  };
  for (const std::string& entry : entries) {
    const std::string_view host = host_of(entry);
    if (const auto ip = canonical_ip(host)) {
      note(*ip, !roster.at_ip(*ip).empty());
    } else if (!note(host, roster.find(host) != nullptr)) {
      if (const auto pod = pod_of_process(host)) note(*pod, roster.find(*pod) != nullptr);
    }
  }
  sort_unique(unmatched);
  const bool keeps_all = unmatched.size() <= max_unmatched;
  if (keeps_all) listed_.insert(listed_.end(), unmatched.begin(), unmatched.end());
  sort_unique(listed_);
  if (keeps_all || known_idle_) return;

  Hashes idle;
  for (const Worker* worker : roster.all()) {
    if (!worker->pod.ip.empty() && !covers(*worker)) idle.push_back(hash_of(worker->pod.uid));
  }
  sort_unique(idle);
  known_idle_ = std::move(idle);
}

BusyList BusyList::stand_in(Instant now) {
  BusyList list;
  list.known_idle_.emplace();
  list.pending_until_ = now + start_reported_within;
  return list;
}

BusyList BusyList::without_pending() const {
  BusyList list = *this;
  list.pending_until_.reset();
  return list;
}

void BusyList::add(const BusyList& other, const Roster& roster) {
  Hashes either;
  std::ranges::set_union(listed_, other.listed_, std::back_inserter(either));
  listed_ = std::move(either);
  pending_until_ = std::max(pending_until_, other.pending_until_);
  if (known_idle_ && other.known_idle_) {
    std::erase_if(*known_idle_, [&](std::size_t hash) {
      return !std::ranges::binary_search(*other.known_idle_, hash);
    });
  } else if (other.known_idle_) {
    known_idle_ = other.known_idle_;
  }
  // Lists pile up while none can be stored.
  if (listed_.size() > 2 * max_unmatched + names_per_worker * roster.size()) {
    listed_ = other.listed_;
    known_idle_.emplace();
  }
}

bool BusyList::covers(const Worker& worker) const {
  const Pod& pod = worker.pod;
  const auto is_listed = [&](const std::string& text) {
    return !text.empty() && std::ranges::binary_search(listed_, hash_of(text));
  };
  if (is_listed(pod.name) || is_listed(pod.ip) || is_listed(pod.second_ip)) return true;
  if (pending_until_ && !pod.node.empty()) return true;
  return known_idle_ && worker.has_run() &&
         !std::ranges::binary_search(*known_idle_, hash_of(pod.uid));
}

}  // namespace podpool
