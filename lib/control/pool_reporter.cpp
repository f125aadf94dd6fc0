#include "control/pool_reporter.hpp"

#include <fmt/core.h>

#include "base/log.hpp"

namespace podpool {
namespace {

// A fault is looked for this long after a change, which keeps it off the path of every event.
constexpr Duration review_delay = 500ms;
constexpr Duration repeat_interval = 5min;

}  // namespace

void PoolReporter::on_milestones(const Milestones& milestones) {
  if (milestones.startup_time) counters_.on_started(*milestones.startup_time);
  if (!milestones.failure) return;
  const Failure& failure = *milestones.failure;
  ++counters_.failed;
  log::warn("worker failed", {{"pool", pool_},
                              {"pod", failure.name},
                              {"reason", failure.reason},
                              {"exitCode", failure.exit_code.value_or(-1)},
                              {"detail", failure.message}});
}

void PoolReporter::on_create(const std::string& pod, std::string_view reason,
                             const WriteResult& result) {
  if (result.outcome == WriteOutcome::done) {
    ++counters_.created;
    log::info("created worker", {{"pool", pool_}, {"pod", pod}, {"reason", reason}});
  } else if (result.failed()) {
    log::warn("cannot create worker", {{"pool", pool_},
                                       {"pod", pod},
                                       {"reason", name_of(result.trouble.reason)},
                                       {"error", result.trouble.message}});
  }
}

void PoolReporter::on_delete(const std::string& pod, DeleteReason reason,
                             const WriteResult& result) {
  if (result.outcome == WriteOutcome::done) {
    ++counters_.deleted.at(static_cast<std::size_t>(reason));
    log::info("deleted worker", {{"pool", pool_}, {"pod", pod}, {"reason", name_of(reason)}});
  } else if (result.failed()) {
    log::warn("cannot delete worker", {{"pool", pool_},
                                       {"pod", pod},
                                       {"reason", name_of(reason)},
                                       {"error", result.trouble.message}});
  }
}

void PoolReporter::on_release(const std::string& pod, const WriteResult& result) const {
  if (result.outcome == WriteOutcome::done) {
    log::info("ended the drain hook", {{"pool", pool_}, {"pod", pod}});
  } else if (result.failed()) {
    log::info("cannot end the drain hook",
              {{"pool", pool_}, {"pod", pod}, {"error", result.trouble.message}});
  }
}

Instant PoolReporter::review(const std::function<PoolStatus()>& status, bool may_write,
                             Instant now) {
  if (now < next_review_) return next_review_ = std::min(next_review_, now + review_delay);

  const PoolStatus current = status();
  bool faulty = current.held;
  if (current.held && current.problem) announce("Held", current.problem->message, may_write, now);
  if (current.problem && current.problem->reason == Reason::workers_failing) {
    faulty = true;
    announce(name_of(Reason::workers_failing), current.problem->message, may_write, now);
  }
  const bool lacks_scheduler =
      current.scheduler && current.scheduler->phase != SchedulerPhase::running;
  if (lacks_scheduler && current.problem && !current.held) {
    faulty = true;
    announce(name_of(current.problem->reason), current.problem->message, may_write, now);
  }
  if (current.demand_failure) {
    faulty = true;
    announce("DemandUnknown", current.demand_failure->message, may_write, now);
  }
  for (const Shortfall& entry : current.shortfall) {
    if (!is_fault(entry.reason) || current.held) continue;
    faulty = true;
    const std::string message = fmt::format("{} of {} workers are missing: {}", entry.workers,
                                            current.target, entry.message);
    announce(name_of(entry.reason), message, may_write, now);
  }
  return next_review_ = faulty ? now + repeat_interval : never;
}

void PoolReporter::announce(std::string_view reason, const std::string& message, bool may_write,
                            Instant now) {
  const auto [quiet, is_first] = quiet_until_.try_emplace(reason);
  if (!is_first && now < quiet->second) return;
  quiet->second = now + repeat_interval;
  log::warn("pool needs attention", {{"pool", pool_}, {"reason", reason}, {"detail", message}});
  if (may_write) events_->announce(reason, message);
}

}  // namespace podpool
