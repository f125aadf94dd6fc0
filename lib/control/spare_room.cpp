#include "control/spare_room.hpp"

#include <nlohmann/json.hpp>

#include "control/pool_controller.hpp"
#include "input/names.hpp"
#include "pods/placeholder.hpp"

namespace podpool {
namespace {

// A review looks at every pool.
constexpr Duration rest_between_spare_reviews = 50ms;
constexpr Duration longest_between_spare_reviews = 1s;
// A pod that still has no node after this was not helped, and gets more room.
constexpr Duration time_to_take_room = 5s;

constexpr auto is_about_a_quota = [](const auto& cause) {
  return cause.reason == Reason::quota_exceeded;
};

int refused_by_quota(const PoolStatus& status) {
  if (status.scheduler && status.scheduler->phase == SchedulerPhase::waiting) return 1;
  const auto refused = std::ranges::find_if(status.shortfall, is_about_a_quota);
  return refused == status.shortfall.end() ? 0 : refused->workers;
}

}  // namespace

SpareRoom::SpareRoom(PoolContext& context, const FleetSpec& spec, const Pools& pools)
    : context_(context),
      spec_(spec),
      pools_(pools),
      alarm_(context.runtime.make_alarm([this] { review(); })),
      record_(
          context.runtime,
          context.backend.open_record({spec.namespace_name, spec.lease_name, spare_record}),
          [this] { return !context_.lack_of_authority(); }, 1s,
          std::bind_front(&SpareRoom::merge, this)) {}

void SpareRoom::reconfigure() {
  for (const auto& entry : std::exchange(by_source_, {})) entry.second->wind_down();
  for (const PoolSpec& pool : spec_.pools) keep(pool, source_of(pool));
  for (const Profile& each : spec_.profiles) keep(each.sample, source_of_profile(each.name));
  if (!spec_.pools.empty() || !spec_.profiles.empty()) record_.sync_soon();
  review_soon();
}

void SpareRoom::keep(const PoolSpec& pool, const std::string& source) {
  if (pool.policy.spare.pods == 0) return;
  PoolSpec spec = placeholders_for(pool, source, spec_.lease_name);
  auto& kept = all_[{spec.namespace_name, spec.name}];
  if (kept) {
    kept->reconfigure(std::move(spec));
  } else {
    kept = std::make_unique<Placeholders>(context_, std::move(spec));
  }
  by_source_[source] = kept.get();
}

std::optional<std::string> SpareRoom::merge(const std::string& stored) {
  const auto record = parse_json(stored);
  const Json before = record ? value_at(*record, "/places") : Json();
  if (!std::exchange(is_loaded_, true)) {
    for (const Json& row : before) take_over({text_at(row, "/0"), text_at(row, "/1")});
  }
  Json places = Json::array();
  for (const auto& [place, kept] : all_) places.push_back(Json::array({place.first, place.second}));
  if (places == before || (places.empty() && stored.empty())) return std::nullopt;
  return to_text({{"version", 1}, {"places", std::move(places)}});
}

/// What an earlier leader kept and is no longer configured is only wound down.
void SpareRoom::take_over(const Place& place) {
  const auto& [namespace_name, name] = place;
  if (all_.contains(place) || !is_dns_label(namespace_name) || !is_spare_name(name)) return;
  all_[place] = std::make_unique<Placeholders>(context_, placeholders_named(name, namespace_name));
  review_soon();
}

void SpareRoom::review_soon() {
  if (!all_.empty()) alarm_->ring_by(std::max(context_.runtime.now(), next_review_));
}

void SpareRoom::review() {
  const Instant now = context_.runtime.now();
  next_review_ = now + rest_between_spare_reviews;
  if (std::erase_if(all_, [](const auto& entry) { return entry.second->is_over(); }) > 0)
    record_.sync_soon();
  if (all_.empty()) return;
  alarm_->ring_by(now + longest_between_spare_reviews);

  RoomIs room = RoomIs::enough;
  std::vector<Need> needs;
  for (const auto& [name, pool] : pools_) {
    if (pool->awaits_the_cluster()) room = RoomIs::unknown;
    std::ranges::move(needs_of(*pool), std::back_inserter(needs));
    const auto own = by_source_.find(source_of(pool->spec()));
    const bool is_in_use = pool->spec().origin || pool->state().committed() > 0;
    if (own != by_source_.end() && is_in_use) own->second->note_use();
  }
  std::set<const Placeholders*> awaited;
  for (const Need& need : needs) awaited.insert(need.holders.begin(), need.holders.end());
  for (const auto& [place, kept] : all_)
    kept->set_room(awaited.contains(kept.get()) ? RoomIs::awaited : room);

  auto served_before = std::exchange(served_until_, {});
  for (const Need& need : needs) {
    Instant until = served_before[need.name];
    if (until <= now && make_room(need)) until = now + time_to_take_room;
    served_until_[need.name] = until;
  }
}

std::vector<SpareRoom::Need> SpareRoom::needs_of(const PoolController& pool) const {
  // More needs than placeholders would change nothing.
  int most = 1;
  for (const auto& entry : all_) most += entry.second->spec().policy.max;
  std::vector<Need> needs;
  const auto add = [&](const PoolSpec& spec, const PoolState& state) {
    for (const Worker* each : short_of_room(state.roster(), static_cast<std::size_t>(most))) {
      const auto shares_nodes = [&](const PoolSpec& placeholders) {
        return may_hold_room_for(placeholders, spec, each->pod.message);
      };
      needs.push_back(
          {each->pod.name, source_of(pool.spec()), each->pod.requests, those_that(shares_nodes)});
    }
    const auto& refusal = state.creates().trouble();
    if (!refusal || !is_about_a_quota(*refusal)) return;
    const auto shares_quota = [&](const PoolSpec& placeholders) {
      return placeholders.namespace_name == spec.namespace_name;
    };
    for (int i = std::min(most, refused_by_quota(pool.status())); i > 0; --i) {
      needs.push_back({pool.spec().name + "/" + std::to_string(i), source_of(pool.spec()),
                       spec.pod_requests, those_that(shares_quota)});
    }
  };
  add(pool.spec(), pool.state());
  if (pool.scheduler() != nullptr) add(pool.scheduler()->spec(), pool.scheduler()->state());
  return needs;
}

std::vector<Placeholders*> SpareRoom::those_that(
    const std::function<bool(const PoolSpec&)>& fit) const {
  std::vector<Placeholders*> found;
  for (const auto& [place, kept] : all_) {
    if (fit(kept->spec())) found.push_back(kept.get());
  }
  return found;
}

bool SpareRoom::make_room(const Need& need) {
  const auto gives_room = [&](Placeholders* each) { return each->give_up_room_for(need.requests); };
  const auto own = by_source_.find(need.source);
  const bool own_may_help =
      own != by_source_.end() && std::ranges::count(need.holders, own->second) > 0;
  return (own_may_help && gives_room(own->second)) || std::ranges::any_of(need.holders, gives_room);
}

std::optional<SpareStatus> SpareRoom::status_of(const std::string& source) const {
  const auto found = by_source_.find(source);
  return found == by_source_.end() ? std::nullopt : std::optional(found->second->status());
}

bool SpareRoom::writing() const {
  return std::ranges::any_of(all_, [](const auto& entry) { return entry.second->writing(); });
}

}  // namespace podpool
