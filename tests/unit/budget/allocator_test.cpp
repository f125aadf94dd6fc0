#include "budget/allocator.hpp"

#include <gmock/gmock.h>

#include <deque>

#include "sim/world.hpp"

namespace podpool {
namespace {

using testing::ElementsAre;

struct Market {
  void bid(const std::string& user, int wanted, Resources pod = {1, 0, 0, 0}, int held = 0) {
    bids.push_back({&owners.emplace_back(Owner{Owner::Kind::user, user}),
                    {.target = wanted, .useful = wanted},
                    {pod},
                    held});
  }

  [[nodiscard]] std::vector<int> pods() const {
    std::vector<Bid> with_terms = bids;
    for (Bid& bid : with_terms) bid.terms = terms_of(*bid.owner);
    std::vector<int> counts;
    for (const Share& share : allocate(budget, with_terms)) counts.push_back(share.pods);
    return counts;
  }

  [[nodiscard]] OwnerTerms terms_of(const Owner& owner) const {
    return budget.terms_of({owner.name});
  }

  /// By one user, or by all.
  [[nodiscard]] Resources used(const std::vector<int>& counts, std::string_view user = {}) const {
    Resources sum;
    for (std::size_t i = 0; i < bids.size(); ++i) {
      if (user.empty() || bids[i].owner->name == user) sum += bids[i].costs.next * counts[i];
    }
    return sum;
  }

  Budget budget;
  std::deque<Owner> owners;
  std::vector<Bid> bids;
};

/// Up to five users, of whom the first, `a`, has one pool.
void for_random_markets(const std::function<void(Market&, sim::World&)>& check) {
  for (std::uint64_t seed = 1; seed <= 2000 && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    sim::World chance(seed);
    Market market;
    for (const Resource resource : all_resources) {
      if (chance.percent(60)) market.budget.total.resources[resource] = chance.below(60);
      if (chance.percent(15)) market.budget.per_user.resources[resource] = chance.below(30);
    }
    const auto amount = [&] { return static_cast<double>(chance.below(4)); };
    for (char user = 'a', last = static_cast<char>('a' + chance.below(5)); user <= last; ++user) {
      if (chance.percent(40)) {
        Override entry{{std::set<std::string>{{user}}},
                       {0.5 * (1 + chance.below(8)), market.budget.per_user}};
        if (chance.percent(50)) entry.terms.limits.resources[Resource::pods] = chance.below(30);
        market.budget.overrides.push_back(entry);
      }
      for (int pools = user == 'a' ? 1 : 1 + chance.below(3); pools > 0; --pools) {
        market.bid({user}, chance.below(20), {1, amount(), amount(), amount()}, chance.below(8));
        market.bids.back().tiers.useful += user == 'a' ? 0 : chance.below(3);
      }
    }
    check(market, chance);
  }
}

TEST(Allocator, DividesBetweenUsersAndThenBetweenTheirPools) {
  Market market;
  market.budget.total.resources[Resource::pods] = 8;
  for (const int held : {3, 3, 2}) market.bid("a", held, {1, 0, 0, 0}, held);
  market.bid("b", 10);
  EXPECT_THAT(market.pods(), ElementsAre(2, 1, 1, 4));
}

// The example in the paper that defines dominant resource fairness (Ghodsi et al., 2011).
TEST(Allocator, EvensOutTheDominantResource) {
  Market market;
  market.budget.total.resources = {Resources::no_limit, 9, 18, Resources::no_limit};
  market.bid("a", 100, {1, 1, 4, 0});
  market.bid("b", 100, {1, 3, 1, 0});
  EXPECT_THAT(market.pods(), ElementsAre(3, 2));
}

TEST(Allocator, KeepsAMinimumAndGivesOverlapOnlyWhatNobodyWants) {
  Market market;
  market.budget.total.resources[Resource::pods] = 8;
  market.bid("a", 6);
  market.bid("b", 6);
  market.bids[0].tiers.min = 6;
  EXPECT_THAT(market.pods(), ElementsAre(6, 2));
  market.bids[0].tiers = {.target = 1, .useful = 8};
  EXPECT_THAT(market.pods(), ElementsAre(2, 6));
}

TEST(Allocator, NeverPassesALimitAndLeavesNothingThatSomeoneCouldUse) {
  for_random_markets([](const Market& market, sim::World& /*chance*/) {
    const std::vector<int> pods = market.pods();
    const Resources& total = market.budget.total.resources;
    EXPECT_FALSE(market.used(pods).excess_over(total));
    for (std::size_t i = 0; i < pods.size(); ++i) {
      const auto& [owner, tiers, costs, held, unset, scheduler] = market.bids[i];
      const Resources per_user = market.terms_of(*owner).limits.resources;
      const Resources own = market.used(pods, owner->name);
      EXPECT_FALSE(own.excess_over(per_user));
      EXPECT_LE(pods[i], tiers.useful);
      EXPECT_TRUE(pods[i] == tiers.useful || (market.used(pods) + costs.next).excess_over(total) ||
                  (own + costs.next).excess_over(per_user));
    }
  });
}

TEST(Allocator, DividesByWeight) {
  for (std::uint64_t seed = 1; seed <= 500; ++seed) {
    SCOPED_TRACE(seed);
    sim::World chance(seed);
    Market market;
    const int total = chance.below(200);
    market.budget.total.resources[Resource::pods] = total;
    std::vector<int> weights;
    for (const std::string user : {"a", "b", "c"}) {
      weights.push_back(1 + chance.below(5));
      market.budget.overrides.push_back({{std::set{user}}, {.weight = 1.0 * weights.back()}});
      market.bid(user, total);
    }
    const std::vector<int> pods = market.pods();
    EXPECT_EQ(pods[0] + pods[1] + pods[2], total);
    // Nobody would still be ahead of another, for their weights, with one pod less.
    for (std::size_t i = 0; i < 3; ++i) {
      for (std::size_t j = 0; j < 3; ++j)
        EXPECT_LE((pods[i] - 1) * weights[j], pods[j] * weights[i]);
    }
  }
}

TEST(Allocator, SteadyDemandMovesNoPod) {
  for_random_markets([](Market& market, sim::World& /*chance*/) {
    const std::vector<int> pods = market.pods();
    for (std::size_t i = 0; i < pods.size(); ++i) market.bids[i].held = pods[i];
    EXPECT_EQ(market.pods(), pods);
  });
}

TEST(Allocator, NobodyGainsByAskingForMore) {
  for_random_markets([](Market& market, sim::World& chance) {
    Tiers& tiers = market.bids.front().tiers;
    const int needed = tiers.target;
    const int honest = market.pods().front();
    tiers.useful = tiers.target += 1 + chance.below(100);
    EXPECT_EQ(std::min(market.pods().front(), needed), honest);
  });
}

TEST(Allocator, NobodyGainsBySplittingIntoMorePools) {
  for_random_markets([](Market& market, sim::World& chance) {
    const int whole = market.pods().front();
    Bid part = market.bids.front();
    part.held = chance.below(part.held + 1);
    part.tiers.useful = part.tiers.target = chance.below(part.tiers.target + 1);
    Bid& rest = market.bids.front();
    rest.held -= part.held;
    rest.tiers.useful = rest.tiers.target -= part.tiers.target;
    market.bids.insert(market.bids.begin(), part);
    EXPECT_EQ(market.pods()[0] + market.pods()[1], whole);
  });
}

}  // namespace
}  // namespace podpool
