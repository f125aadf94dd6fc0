#include "budget/allocator.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <queue>
#include <tuple>

namespace podpool {
namespace {

constexpr std::size_t max_rounds = 8;

using Tier = int Tiers::*;

/// The least goes first: how much it has, whether the next pod is more than it held, its place.
using Turn = std::tuple<double, bool, std::size_t>;
using Turns = std::priority_queue<Turn, std::vector<Turn>, std::greater<>>;

double dominant_part(const Resources& used, const Resources& of, double weight = 1) {
  double part = 0;
  for (const Resource resource : all_resources) {
    if (used[resource] > 0) part = std::max(part, used[resource] / (of[resource] * weight));
  }
  return part;
}

/// What keeps `more` from being added to what is used in all, and by its owner.
std::optional<Bound> bound_on(const Budget& budget, const OwnerTerms& terms, const Resources& more,
                              const Resources& in_all, const Resources& by_owner) {
  for (const Resource resource : all_resources) {
    if (more[resource] == 0) continue;
    if (by_owner[resource] + more[resource] > terms.limits.resources[resource]) {
      return Bound{Bound::Scope::per_user, resource};
    }
    if (in_all[resource] + more[resource] > budget.total.resources[resource]) {
      return Bound{Bound::Scope::total, resource};
    }
  }
  return std::nullopt;
}

class Allocation {
 public:
  Allocation(const Budget& budget, std::span<const Bid> bids)
      : budget_(budget), bids_(bids), shares_(bids.size()) {
    for (std::size_t i = 0; i < bids.size(); ++i) {
      if (i == 0 || *bids[i].owner != *bids[i - 1].owner) parties_.push_back({.first = i});
      parties_.back().end = i + 1;
      parties_.back().held += bids[i].held;
    }
  }

  [[nodiscard]] bool is_wanted(Tier tier) const {
    for (std::size_t i = 0; i < bids_.size(); ++i) {
      if (!shares_[i].bound && shares_[i].pods < bids_[i].tiers.*tier) return true;
    }
    return false;
  }

  /// Saves going pod by pod when nobody has to do without.
  bool grant_if_all_fits(Tier tier) {
    Resources in_all;
    std::vector<Resources> sums;
    for (const Party& party : parties_) {
      Resources& sum = sums.emplace_back();
      for (std::size_t i = party.first; i < party.end; ++i) {
        sum += bids_[i].costs.of(std::max(bids_[i].tiers.*tier, shares_[i].pods));
      }
      if (bound_on(budget_, bids_[party.first].terms, sum, in_all, {})) return false;
      in_all += sum;
    }
    used_ = in_all;
    for (std::size_t i = 0; i < parties_.size(); ++i) parties_[i].used = sums[i];
    for (std::size_t i = 0; i < bids_.size(); ++i) {
      shares_[i].pods = std::max(bids_[i].tiers.*tier, shares_[i].pods);
    }
    return true;
  }

  void grant_in_turn(Tier tier) {
    Turns turns;
    for (std::size_t index = 0; index < parties_.size(); ++index) {
      Party& party = parties_[index];
      for (std::size_t i = party.first; i < party.end; ++i) line_up(party, i, tier);
      if (!party.pools.empty()) turns.push(turn_of_party(index));
    }
    while (!turns.empty()) {
      const std::size_t index = std::get<2>(turns.top());
      turns.pop();
      grant_one(parties_[index], tier);
      if (!parties_[index].pools.empty()) turns.push(turn_of_party(index));
    }
  }

  std::vector<Share> take() && { return std::move(shares_); }

 private:
  /// One owner's bids.
  struct Party {
    std::size_t first = 0;
    std::size_t end = 0;
    int held = 0;
    Resources used;
    Turns pools;  // Those that want more of this tier, and may fit.
  };

  [[nodiscard]] Turn turn_of_party(std::size_t index) const {
    const Party& party = parties_[index];
    return {dominant_part(party.used, budget_.total.resources, bids_[party.first].terms.weight),
            party.used[Resource::pods] >= party.held, index};
  }

  void line_up(Party& party, std::size_t bid, Tier tier) {
    const Share& share = shares_[bid];
    if (share.bound || share.pods >= bids_[bid].tiers.*tier) return;
    const Resources used = bids_[bid].costs.of(share.pods);
    const double part = std::max(dominant_part(used, budget_.total.resources),
                                 dominant_part(used, bids_[bid].terms.limits.resources));
    party.pools.emplace(part, share.pods >= bids_[bid].held, bid);
  }

  void grant_one(Party& party, Tier tier) {
    const std::size_t bid = std::get<2>(party.pools.top());
    party.pools.pop();
    const PodCosts& costs = bids_[bid].costs;
    const Resources pod = costs.of(shares_[bid].pods + 1) - costs.of(shares_[bid].pods);
    shares_[bid].bound = bound_on(budget_, bids_[bid].terms, pod, used_, party.used);
    if (shares_[bid].bound) return;
    ++shares_[bid].pods;
    used_ += pod;
    party.used += pod;
    line_up(party, bid, tier);
  }

  const Budget& budget_;
  std::span<const Bid> bids_;
  std::vector<Share> shares_;
  std::vector<Party> parties_;
  Resources used_;
};

std::vector<Share> allocate_once(const Budget& budget, std::span<const Bid> bids) {
  Allocation allocation(budget, bids);
  for (const Tier tier :
       {&Tiers::min, &Tiers::fixed, &Tiers::target, &Tiers::useful, &Tiers::fresh, &Tiers::spare}) {
    if (!allocation.is_wanted(tier)) continue;
    if (!allocation.grant_if_all_fits(tier)) allocation.grant_in_turn(tier);
  }
  return std::move(allocation).take();
}

/// With pods of several sizes, new holdings can break ties anew. So it goes on until the holdings
/// repeat, and takes from that cycle a result that does not depend on where it was entered.
std::vector<Share> allocate_steadily(const Budget& budget, std::vector<Bid> next) {
  std::vector<std::vector<Share>> rounds;
  const auto by_pods = [](const auto& a, const auto& b) {
    return std::ranges::lexicographical_compare(a, b, {}, &Share::pods, &Share::pods);
  };
  while (true) {
    std::vector<Share> shares = allocate_once(budget, next);
    const auto cycle = std::ranges::find(rounds, shares);
    if (cycle != rounds.end()) return *std::min_element(cycle, rounds.end(), by_pods);
    const auto is_bound = [](const Share& share) { return share.bound.has_value(); };
    if (std::ranges::none_of(shares, is_bound) || rounds.size() == max_rounds) return shares;
    for (std::size_t i = 0; i < next.size(); ++i) next[i].held = shares[i].pods;
    rounds.push_back(std::move(shares));
  }
}

/// By the index of the bid. Of those that wait, an owner's first goes before another's second.
std::map<std::size_t, Bound> schedulers_kept_out(const Budget& budget, std::span<const Bid> bids) {
  std::vector<std::size_t> waiting;
  for (std::size_t i = 0; i < bids.size(); ++i) {
    if (bids[i].scheduler && bids[i].tiers.min == 0 && bids[i].tiers.fresh > 0)
      waiting.push_back(i);
  }
  if (waiting.empty()) return {};

  Resources in_all;
  std::map<Owner, Resources> by_owner;
  const auto need_of = [](const Bid& bid) { return bid.costs.of(1) + bid.scheduler->worker; };
  const auto reserve = [&](const Bid& bid) {
    const Resources need = bid.scheduler ? need_of(bid) : bid.costs.of(bid.tiers.min);
    in_all += need;
    by_owner[*bid.owner] += need;
  };
  std::map<Owner, int> turns_taken;
  for (const Bid& bid : bids) {
    if (bid.tiers.min == 0) continue;
    reserve(bid);
    if (bid.scheduler) ++turns_taken[*bid.owner];
  }
  std::ranges::sort(waiting, {}, [&](std::size_t i) { return bids[i].scheduler->place; });
  std::vector<int> turn(bids.size());
  for (const std::size_t i : waiting) turn[i] = turns_taken[*bids[i].owner]++;
  std::ranges::sort(waiting, {},
                    [&](std::size_t i) { return std::pair(turn[i], bids[i].scheduler->place); });

  std::map<std::size_t, Bound> kept_out;
  for (const std::size_t i : waiting) {
    const Bid& bid = bids[i];
    if (const auto bound =
            bound_on(budget, bid.terms, need_of(bid), in_all, by_owner[*bid.owner])) {
      kept_out[i] = {bound->scope, bound->resource, true};
    } else {
      reserve(bid);
    }
  }
  return kept_out;
}

}  // namespace

Resources PodCosts::of(int pods) const {
  const auto count = static_cast<int>(present[Resource::pods]);
  if (pods >= count) return present + next * (pods - count);
  Resources mean;
  for (const Resource resource : all_resources)
    mean[resource] = std::floor(present[resource] / count);
  return mean * pods;
}

std::vector<Share> allocate(const Budget& budget, std::span<const Bid> bids) {
  std::vector<Bid> next(bids.begin(), bids.end());
  const auto kept_out = schedulers_kept_out(budget, bids);
  for (const auto& entry : kept_out) next[entry.first].tiers = {};
  std::vector<Share> shares = allocate_steadily(budget, std::move(next));
  for (const auto& [bid, bound] : kept_out) shares[bid].bound = bound;
  return shares;
}

}  // namespace podpool
