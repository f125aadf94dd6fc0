#pragma once

#include <functional>
#include <map>
#include <memory>

#include "control/placeholders.hpp"
#include "control/record_keeper.hpp"
#include "profiles/fleet_spec.hpp"

namespace podpool {

class PoolController;

/// All placeholders, and the rule that they give way to the pods of any pool.
class SpareRoom {
 public:
  using Pools = std::map<std::string, std::unique_ptr<PoolController>, std::less<>>;

  /// The arguments must outlive it, and are not used before `reconfigure`.
  SpareRoom(PoolContext& context, const FleetSpec& spec, const Pools& pools);

  void reconfigure();
  /// Some pool's pods may have changed.
  void review_soon();

  /// Nothing unless that pool or profile has `spare`.
  [[nodiscard]] std::optional<SpareStatus> status_of(const std::string& source) const;
  [[nodiscard]] bool writing() const;

 private:
  using Place = std::pair<std::string, std::string>;  // A namespace, and a name.

  /// A pod that no node has room for, or the next one of a pool that a quota refuses.
  struct Need {
    std::string name;
    std::string source;
    Resources requests;
    std::vector<Placeholders*> holders;  // Those whose room it may be able to use.
  };

  void keep(const PoolSpec& pool, const std::string& source);
  std::optional<std::string> merge(const std::string& stored);
  void take_over(const Place& place);
  void review();
  [[nodiscard]] std::vector<Need> needs_of(const PoolController& pool) const;
  [[nodiscard]] std::vector<Placeholders*> those_that(
      const std::function<bool(const PoolSpec&)>& fit) const;
  bool make_room(const Need& need);

  PoolContext& context_;
  const FleetSpec& spec_;
  const Pools& pools_;
  std::map<Place, std::unique_ptr<Placeholders>> all_;
  std::map<std::string, Placeholders*> by_source_;  // Those that are configured.
  std::map<std::string, Instant> served_until_;     // By the name of a need.
  Instant next_review_;
  std::unique_ptr<Alarm> alarm_;
  bool is_loaded_ = false;
  RecordKeeper record_;  // So that a later leader finds those that are no longer configured.
};

}  // namespace podpool
