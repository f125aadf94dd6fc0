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
  /// `on_change` is called when `wanted` or `failure` has changed.
  DemandPoller(PoolContext& context, std::string pool, std::shared_ptr<const Demand> demand,
               std::function<void()> on_change);

  [[nodiscard]] const Demand& demand() const { return *demand_; }
  /// Nothing unless the last poll gave a figure.
  [[nodiscard]] std::optional<int> wanted() const;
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
  std::optional<DemandFailure> failure_;
};

}  // namespace podpool
