#include "control/demand_poller.hpp"

#include "base/log.hpp"

namespace podpool {

DemandPoller::DemandPoller(PoolContext& context, std::string pool,
                           std::shared_ptr<const Demand> demand, std::function<void()> on_change)
    : runtime_(context.runtime),
      pool_(std::move(pool)),
      demand_(std::move(demand)),
      on_change_(std::move(on_change)),
      fetcher_(context.backend.open_fetcher()),
      alarm_(runtime_.make_alarm([this] { poll(); })) {
  // Pools that start together must not ask together.
  const Duration spread = std::min<Duration>(demand_->every, 1s);
  next_poll_ = runtime_.now() + spread * static_cast<int>(runtime_.random() % 1000) / 1000;
  alarm_->ring_by(next_poll_);
}

std::optional<int> DemandPoller::wanted() const {
  if (!figure_ || failure_) return std::nullopt;
  return workers_for(*figure_, demand_->per_worker);
}

std::optional<LastFigure> DemandPoller::last_figure() const {
  if (!figure_) return std::nullopt;
  return LastFigure{*figure_, runtime_.now() - figure_at_,
                    workers_for(*figure_, demand_->per_worker)};
}

void DemandPoller::poll() {
  if (runtime_.now() < next_poll_) return alarm_->ring_by(next_poll_);
  fetcher_->get(demand_->fetch, [this](const Fetched& fetched) {
    // Whole intervals, so that it keeps its place in the spread.
    next_poll_ += ((runtime_.now() - next_poll_) / demand_->every + 1) * demand_->every;
    alarm_->ring_by(next_poll_);
    take(figure_of(*demand_, fetched));
  });
}

void DemandPoller::take(const Figure& figure) {
  const auto before = std::pair(wanted(), failure_);
  if (figure) {
    if (failure_) log::info("the source gives a figure again", {{"pool", pool_}});
    figure_ = *figure;
    figure_at_ = runtime_.now();
    failure_.reset();
  } else {
    failure_ = figure.error();
  }
  if (before != std::pair(wanted(), failure_)) on_change_();
}

}  // namespace podpool
