#include "control/stopped_workers.hpp"

#include "base/log.hpp"

namespace podpool {
namespace {

constexpr Duration pause_between_deletes = 2s;

}  // namespace

StoppedWorkers::StoppedWorkers(PoolContext& context, const PoolSpec& spec, PoolState& state,
                               PodWriter& writer)
    : context_(context),
      spec_(spec),
      state_(state),
      writer_(writer),
      alarm_(context.runtime.make_alarm([this] { send_deletes(); })),
      feed_(context.backend.open_stop_feed(
          spec, state.roster().has_pods(),
          [this](const StopNotice& notice) { on_notice(notice); })) {}

const Worker* StoppedWorkers::find_held_up(const std::string& name, const std::string& uid) const {
  const Worker* worker = state_.roster().find(name);
  const bool is_held_up = worker != nullptr && worker->pod.uid == uid &&
                          worker->pod.grace_seconds && worker->occupies() &&
                          worker->removal == Removal::none && worker->pod.phase == Phase::running;
  return is_held_up ? worker : nullptr;
}

void StoppedWorkers::on_notice(const StopNotice& notice) {
  const Worker* worker = find_held_up(notice.pod, notice.uid);
  // An earlier notice is of a container that has since been restarted.
  if (worker == nullptr || notice.container != worker->pod.container ||
      notice.at < worker->pod.running_since)
    return;
  stopped_.try_emplace(notice.pod, Stopped{notice.uid});
  // A delete by someone else gives the same notice, and its watch event may be a moment behind.
  alarm_->ring_by(context_.runtime.now() + 100ms);
}

void StoppedWorkers::send_deletes() {
  const Instant now = context_.runtime.now();
  std::erase_if(stopped_, [this](const auto& entry) {
    return find_held_up(entry.first, entry.second.uid) == nullptr;
  });
  for (auto& [name, stopped] : stopped_) {
    if (std::exchange(stopped.is_sent, true)) continue;
    state_.on_stopped_by_kubelet(*state_.roster().find(name));
    const auto permit = lifetime_.guard([this] { return !context_.lack_of_authority(); });
    writer_.remove({name, stopped.uid}, permit,
                   lifetime_.guard([this, pod = name](const WriteResult& result) {
                     if (result.outcome == WriteOutcome::done) {
                       return log::info("its kubelet is stopping a worker",
                                        {{"pool", spec_.name}, {"pod", pod}});
                     }
                     if (const auto entry = stopped_.find(pod); entry != stopped_.end())
                       entry->second.is_sent = false;
                   }));
  }
  if (!stopped_.empty()) alarm_->ring_by(now + pause_between_deletes);
}

}  // namespace podpool
