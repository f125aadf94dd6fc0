#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "control/pool_context.hpp"
#include "demand/figure.hpp"

namespace podpool {

/// Asks a pool's source for its figure, one request at a time.
class DemandPoller {
 public:
  /// `on_change` is called when anything but the last figure has changed.
  DemandPoller(PoolContext& context, std::string pool, std::shared_ptr<const Demand> demand,
               std::function<void()> on_change);

  [[nodiscard]] const Demand& demand() const { return *demand_; }
  /// For a pool that has this target now. Nothing unless the last poll gave a figure.
  [[nodiscard]] std::optional<int> wanted(int target) const;
  /// False if the last figure was 0, or if the source has failed for long.
  [[nodiscard]] bool may_have_items() const;
  [[nodiscard]] std::optional<LastFigure> last_figure() const;
  [[nodiscard]] const std::optional<DemandFailure>& failure() const { return failure_; }

 private:
  void poll();
  void take(const Figure& figure);

  Runtime& runtime_;
  std::string pool_;
  std::shared_ptr<const Demand> demand_;
  std::function<void()> on_change_;
  std::unique_ptr<Fetcher> fetcher_;
  std::unique_ptr<Alarm> alarm_;
  Instant next_poll_;
  std::optional<double> figure_;
  Instant figure_at_;
  Instant had_items_at_;  // For all that is known, when it began to poll.
  std::optional<DemandFailure> failure_;
  Instant failed_at_;
};

}  // namespace podpool
