#include "control/busy_prober.hpp"

#include "base/log.hpp"

namespace podpool {
namespace {

constexpr Duration longest_wait_for_probe = 1min;

}  // namespace

BusyProber::BusyProber(PoolContext& context, const PoolSpec& spec, ReplicasState& state,
                       PodReader& reader, std::function<void()> on_answer)
    : context_(context),
      spec_(spec),
      state_(state),
      reader_(reader),
      fetcher_(context.backend.open_fetcher()),
      on_answer_(std::move(on_answer)) {}

void BusyProber::hold_back(Plan& plan, Instant now) {
  const Probing probing = hold_for_probes(plan, state_, now);
  plan.next_pass = std::min(plan.next_pass, probing.next_pass);
  for (const std::string& name : probing.to_forget) {
    if (state_.probe_answers().is_busy(name)) plan.next_pass = now;
    state_.forget_probe_answer(name);
  }
  for (const Worker* worker : probing.to_ask) {
    const std::string& name = worker->pod.name;
    state_.on_probe_sent(name);
    context_.probes.wait(owner_of(spec_).name, now + longest_wait_for_probe,
                         lifetime_.guard([this, name](const auto& turn) { ask(name, turn); }));
  }
}

bool BusyProber::lets_go(const Worker& worker) const {
  return !needs_probe(worker) ||
         state_.probe_answers().is_idle(worker.pod.name, context_.runtime.now());
}

void BusyProber::ask(const std::string& name, const FairQueue::Turn& turn) {
  const Worker* worker = state_.roster().find(name);
  if (worker == nullptr) return take_answer(name, false);
  if (!turn) return take_answer(name, Error{"too many other probes are under way"});
  const auto take = lifetime_.guard(
      [this, name, turn](const Result<bool>& is_busy) { take_answer(name, is_busy); });
  const BusyProbe& probe = *spec_.busy_probe;
  if (const auto* command = std::get_if<BusyProbe::Exec>(&probe.question)) {
    return reader_.run(worker->pod, *command, probe.timeout,
                       [take](const Result<int>& exit_code) { take(is_busy_by(exit_code)); });
  }
  if (worker->pod.ip.empty()) return take(Error{"it has no IP yet"});
  fetcher_->get(fetch_for(probe, worker->pod.ip),
                [take, pointer = std::get<BusyProbe::HttpGet>(probe.question).pointer](
                    const Fetched& fetched) { take(is_busy_by(fetched, pointer)); });
}

void BusyProber::take_answer(const std::string& name, const Result<bool>& is_busy) {
  if (!is_busy && !state_.probe_answers().unclear().contains(name)) {
    log::warn("no clear answer to the busy probe",
              {{"pool", spec_.name}, {"pod", name}, {"error", is_busy.error().message}});
  } else if (is_busy && *is_busy && !state_.probe_answers().is_busy(name)) {
    log::info("worker is busy, and stays", {{"pool", spec_.name}, {"pod", name}});
  }
  state_.on_probe_answer(name, is_busy, context_.runtime.now());
  on_answer_();
}

}  // namespace podpool
