#include "pool/replicas/busy_answers.hpp"

#include <algorithm>

namespace podpool {
namespace {

constexpr Duration first_pause_if_busy = 500ms;
// An idle worker is paid for during the last pause.
constexpr Duration longest_pause_if_busy = 5s;
// A command that hangs is left running in the pod.
constexpr Duration longest_pause_if_unclear = 30s;
// One worker too many has a whole busy pool asked, which must not flood the API server.
constexpr Duration pause_for_each = 50ms;

std::vector<std::string> names_in(const auto& by_name) {
  std::vector<std::string> names;
  names.reserve(by_name.size());
  for (const auto& entry : by_name) names.push_back(entry.first);
  return names;
}

}  // namespace

void BusyAnswers::on_asked(const std::string& name) {
  asked_.insert(name);
  if (is_busy(name)) to_ask_again_.erase({busy_.at(name).ask_again_at, name});
}

void BusyAnswers::on_answer(const std::string& name, const BusyAnswer& answer, Urgency urgency,
                            Instant now) {
  asked_.erase(name);
  const auto before = busy_.find(name);
  const Duration pause = before == busy_.end() ? first_pause_if_busy : 2 * before->second.pause;
  forget(name);
  if (answer.kind == BusyAnswer::Kind::idle) {
    idle_[name] = now;
    return;
  }
  const bool is_clear = answer.kind == BusyAnswer::Kind::busy;
  const Duration turn = urgency == Urgency::surplus ? pause_for_each * std::ssize(busy_) : 0s;
  Busy& busy = busy_[name];
  busy.pause = std::min(pause, is_clear ? longest_pause_if_busy : longest_pause_if_unclear);
  busy.ask_again_at = now + std::max(busy.pause, turn);
  to_ask_again_.emplace(busy.ask_again_at, name);
  if (!is_clear) unclear_[name] = answer.why_unclear;
}

void BusyAnswers::forget(const std::string& name) {
  if (const auto busy = busy_.extract(name))
    to_ask_again_.erase({busy.mapped().ask_again_at, name});
  idle_.erase(name);
  unclear_.erase(name);
}

bool BusyAnswers::has_just_said_idle(const std::string& name, Instant now) const {
  const auto said = idle_.find(name);
  return said != idle_.end() && now - said->second < longest_trust;
}

std::vector<std::string> BusyAnswers::idle() const { return names_in(idle_); }

std::vector<std::string> BusyAnswers::busy() const { return names_in(busy_); }

}  // namespace podpool
