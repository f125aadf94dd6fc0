#include "control/busy_prober.hpp"

#include "base/log.hpp"

namespace podpool {
namespace {

constexpr Duration longest_wait_for_probe = 1min;
constexpr Duration search_validity = 1s;
// A search that nobody asks after was given up, and its answers grow old.
constexpr Duration longest_pause_in_search = BusyAnswers::longest_trust;

}  // namespace

BusyProber::BusyProber(PoolContext& context, const PoolSpec& spec, ReplicasState& state,
                       PodReader& reader, std::function<void()> on_answer)
    : context_(context),
      spec_(spec),
      state_(state),
      reader_(reader),
      fetcher_(context.backend.open_fetcher()),
      on_answer_(std::move(on_answer)) {}

void BusyProber::hold_back(Plan& plan) {
  const Moment at = context_.moment();
  const Instant now = at.now;
  const Probing probing = hold_for_probes(plan, state_, yet_to_search_, at);
  plan.next_pass = std::min(plan.next_pass, probing.next_pass);
  for (const std::string& name : probing.to_forget) {
    if (state_.busy_answers().is_busy(name)) plan.next_pass = now;
    state_.forget_busy_answer(name);
  }
  for (const Worker* worker : probing.to_ask) {
    const std::string& name = worker->pod.name;
    state_.on_asked_if_busy(name);
    context_.probes.wait(owner_of(spec_).name, now + longest_wait_for_probe,
                         lifetime_.guard([this, name](const auto& turn) { ask(name, turn); }));
  }
}

bool BusyProber::lets_go(const Worker& worker) const {
  return !worker.may_be_spared() ||
         state_.busy_answers().has_just_said_idle(worker.pod.name, context_.runtime.now());
}

WorkSearch BusyProber::search_for_work() {
  const Instant now = context_.runtime.now();
  if (now >= search_holds_until_) {
    for (const Worker* worker : state_.roster().all()) yet_to_search_.insert(worker->pod.name);
    search_ = WorkSearch::under_way;
    on_answer_();
  }
  if (search_ == WorkSearch::under_way) search_holds_until_ = now + longest_pause_in_search;
  std::erase_if(yet_to_search_, [this](const std::string& name) {
    const Worker* worker = state_.roster().find(name);
    return worker == nullptr || !worker->may_be_spared();
  });
  if (search_ == WorkSearch::under_way && yet_to_search_.empty())
    end_search(WorkSearch::found_none);
  return search_;
}

void BusyProber::end_search(WorkSearch outcome) {
  yet_to_search_.clear();
  search_ = outcome;
  search_holds_until_ = context_.runtime.now() + search_validity;
}

void BusyProber::ask(const std::string& name, const FairQueue::Turn& turn) {
  const auto take =
      lifetime_.guard([this, name, turn](const BusyAnswer& answer) { take_answer(name, answer); });
  const Worker* worker = state_.roster().find(name);
  if (worker == nullptr) return take(BusyAnswer{BusyAnswer::Kind::idle});
  if (!turn) return take(BusyAnswer::unclear("too many other probes are under way"));
  const BusyProbe& probe = *spec_.busy_probe;
  if (const auto* command = std::get_if<BusyProbe::Exec>(&probe.question)) {
    return reader_.run(worker->pod, command_for(*command, worker->pod), probe.timeout,
                       [take](const Result<int>& exit_code) { take(busy_answer_of(exit_code)); });
  }
  if (worker->pod.ip.empty()) return take(BusyAnswer::unclear("it has no IP yet"));
  fetcher_->get(fetch_for(probe, worker->pod),
                [take, pointer = std::get<BusyProbe::HttpGet>(probe.question).pointer](
                    const Fetched& fetched) { take(busy_answer_of(fetched, pointer)); });
}

void BusyProber::take_answer(const std::string& name, const BusyAnswer& given) {
  using enum BusyAnswer::Kind;
  const Instant now = context_.runtime.now();
  const BusyAnswer answer = judge_answer(given, state_.roster().find(name), state_.policy(), now);
  if (answer.kind == unclear && !state_.busy_answers().unclear().contains(name)) {
    log::warn("no clear answer to the busy probe",
              {{"pool", spec_.name}, {"pod", name}, {"error", answer.why_unclear}});
  } else if (answer.kind == busy && !state_.busy_answers().is_busy(name)) {
    log::info("worker is busy, and stays", {{"pool", spec_.name}, {"pod", name}});
  }
  state_.on_busy_answer(name, answer, now);
  if (yet_to_search_.erase(name) > 0 && answer.kind != idle) end_search(WorkSearch::found_some);
  on_answer_();
}

}  // namespace podpool
