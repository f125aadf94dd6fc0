#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "base/backoff.hpp"
#include "base/runtime.hpp"
#include "ports/pool_registry.hpp"
#include "profiles/fleet_spec.hpp"

namespace podpool {

/// Finds the pools that were made from profiles: at a start, and then now and again, for a record
/// whose write was not known to have landed.
class PoolFinder {
 public:
  struct Listener {
    std::function<void(const std::string& pool, const Origin& origin)> on_found;
    std::function<void()> on_all_found;
    std::function<void(const std::string& cause)> on_failed;
  };

  /// `fleet` may change. Call `look_within` then.
  PoolFinder(Runtime& runtime, std::unique_ptr<PoolRegistry> registry, const FleetSpec& fleet,
             Listener listener);

  void look_within(Duration delay);
  /// Why some such pools may be unknown yet.
  [[nodiscard]] std::optional<Trouble> doubt() const;
  /// Why no pool can be made in this namespace yet. One that cannot be listed holds up no other.
  [[nodiscard]] std::optional<Trouble> doubt_about(const std::string& namespace_name) const;
  /// Whether the pools of some profile's namespace, if there is one, are known.
  [[nodiscard]] bool has_found_some() const;

 private:
  /// Whether some namespace has yet to answer, well or not.
  [[nodiscard]] bool awaits_an_answer() const;
  [[nodiscard]] std::set<std::string> namespaces() const;
  void look();
  void on_state(const std::string& pool, const std::string& text) const;
  void on_listed(const std::string& namespace_name, const std::optional<Trouble>& trouble);

  Runtime& runtime_;
  std::unique_ptr<PoolRegistry> registry_;
  const FleetSpec& fleet_;
  Listener listener_;
  std::unique_ptr<Alarm> alarm_;
  std::set<std::string> listing_;  // These two hold namespaces.
  std::set<std::string> listed_;
  std::map<std::string, Trouble> troubles_;  // Of those that were never listed.
  std::string last_failure_;
  Backoff backoff_{250ms, 10s};
};

}  // namespace podpool
