#include "control/demand_poller.hpp"

#include "base/log.hpp"

namespace podpool {
namespace {

// Or the pool of a queue that was deleted would never end.
constexpr Duration longest_belief_in_items = 1h;

}  // namespace

DemandPoller::DemandPoller(PoolContext& context, std::string pool,
                           std::shared_ptr<const Demand> demand, std::function<void()> on_change)
    : runtime_(context.runtime),
      pool_(std::move(pool)),
      demand_(std::move(demand)),
      on_change_(std::move(on_change)),
      fetcher_(context.backend.open_fetcher()),
      alarm_(runtime_.make_alarm([this] { poll(); })),
      had_items_at_(runtime_.now()) {
  // Pools that start together must not ask together.
  const Duration spread = std::min<Duration>(demand_->every, 1s);
  next_poll_ = runtime_.now() + spread * static_cast<int>(runtime_.random() % 1000) / 1000;
  alarm_->ring_by(next_poll_);
}

std::optional<int> DemandPoller::wanted(int target) const {
  if (!figure_ || failure_) return std::nullopt;
  const bool keeps_last = target > 0 && figure_at_ - had_items_at_ < demand_->keep_last;
  return std::max(workers_for(*figure_, demand_->per_worker), keeps_last ? 1 : 0);
}

bool DemandPoller::may_have_items() const {
  return figure_ != 0.0 && (!failure_ || failed_at_ - had_items_at_ < longest_belief_in_items);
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
  const auto news = [this] { return std::tuple(wanted(0), wanted(1), may_have_items(), failure_); };
  const auto before = news();
  if (figure) {
    if (failure_) log::info("the source gives a figure again", {{"pool", pool_}});
    figure_ = *figure;
    figure_at_ = runtime_.now();
    if (*figure > 0) had_items_at_ = figure_at_;
    failure_.reset();
  } else {
    failure_ = figure.error();
    failed_at_ = runtime_.now();
  }
  if (before != news()) on_change_();
}

}  // namespace podpool
