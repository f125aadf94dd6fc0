#pragma once

#include <array>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "pool/policy.hpp"
#include "pool/worker.hpp"
#include "pool/write_result.hpp"

namespace podpool {

enum class NameOrigin : std::uint8_t {
  drawn,     // At random, so another pod may have it by chance.
  reserved,  // For a block or a scheduler, so a pod of that name is the one.
};

/// Creates that the watch has not yet shown. Each holds its place in the pool until it is seen,
/// refused, or found missing so late that it will never appear.
class Launches {
 public:
  /// Longer than the API server keeps working on a create whose caller it gave up on.
  static constexpr Duration settling_time = 40s;

  [[nodiscard]] int size() const { return static_cast<int>(launches_.size()); }
  [[nodiscard]] bool contains(const std::string& name) const { return launches_.contains(name); }

  /// Those whose reply was lost. Sending one again under the same name cannot make a second pod.
  [[nodiscard]] const std::set<std::string>& uncertain() const { return uncertain_; }

  /// When one of them will have gone unseen for so long that the cluster must be asked about it.
  [[nodiscard]] Instant next_lookup() const;
  /// Returns the name to ask for. One lookup runs at a time.
  const std::string& on_lookup_sent();
  /// Returns the pod if it is not there but did once exist.
  std::optional<Pod> on_lookup_reply(Lookup found, Instant now);

  [[nodiscard]] std::uint8_t variant_of(const std::string& name) const {
    return launches_.at(name).variant;
  }
  [[nodiscard]] int count(std::size_t variant) const { return by_variant_.at(variant); }

  void on_sent(const std::string& name, NameOrigin origin, std::uint8_t variant);

  /// `seen` is the roster's worker of that name, if there is one by now.
  void on_reply(const std::string& name, const WriteResult& result, const Worker* seen,
                Instant now);

  void on_seen(const Pod& pod);

  /// Drops and returns the members that were made before `started`, and that this list lacked.
  std::vector<Pod> on_listed(Instant started);

 private:
  struct Launch {
    std::string uid;  // From the reply, if there was one.
    Instant replied_at = never;
    NameOrigin origin = NameOrigin::drawn;
    std::uint8_t variant = 0;
    bool in_flight = false;
    bool repeated = false;
  };
  using Entry = std::map<std::string, Launch>::iterator;
  using Reply = std::pair<Instant, std::string>;  // When it came, and for which name.

  void await_sighting(Entry entry, bool certain, Instant since);
  void unlist(Entry entry);
  void erase(Entry entry);

  std::map<std::string, Launch> launches_;
  std::array<int, max_variants> by_variant_{};
  std::set<std::string> uncertain_;
  std::set<Reply> replied_;
  std::optional<Reply> looked_up_;  // While a lookup is in flight.
  Instant no_lookup_before_;
};

}  // namespace podpool
