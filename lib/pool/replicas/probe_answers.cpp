#include "pool/replicas/probe_answers.hpp"

#include <algorithm>

namespace podpool {
namespace {

constexpr Duration first_pause = 500ms;
// An idle worker is paid for during the last pause.
constexpr Duration longest_pause = 5s;
// A command that hangs is left running in the pod.
constexpr Duration longest_pause_if_unclear = 30s;

std::vector<std::string> names_in(const auto& by_name) {
  std::vector<std::string> names;
  names.reserve(by_name.size());
  for (const auto& entry : by_name) names.push_back(entry.first);
  return names;
}

}  // namespace

void ProbeAnswers::on_asked(const std::string& name) {
  asked_.insert(name);
  if (is_busy(name)) to_ask_again_.erase({busy_.at(name).ask_again_at, name});
}

void ProbeAnswers::on_answer(const std::string& name, const Result<bool>& is_busy, Instant now) {
  asked_.erase(name);
  const auto before = busy_.find(name);
  const Duration pause = before == busy_.end() ? first_pause : 2 * before->second.pause;
  forget(name);
  if (is_busy && !*is_busy) {
    idle_[name] = now;
    return;
  }
  Busy& busy = busy_[name];
  busy.pause = std::min(pause, is_busy ? longest_pause : longest_pause_if_unclear);
  busy.ask_again_at = now + busy.pause;
  to_ask_again_.emplace(busy.ask_again_at, name);
  if (!is_busy) unclear_[name] = is_busy.error().message;
}

void ProbeAnswers::forget(const std::string& name) {
  if (const auto busy = busy_.extract(name))
    to_ask_again_.erase({busy.mapped().ask_again_at, name});
  idle_.erase(name);
  unclear_.erase(name);
}

bool ProbeAnswers::is_idle(const std::string& name, Instant now) const {
  const auto said = idle_.find(name);
  return said != idle_.end() && now - said->second < longest_trust;
}

std::vector<std::string> ProbeAnswers::idle() const { return names_in(idle_); }

std::vector<std::string> ProbeAnswers::busy() const { return names_in(busy_); }

}  // namespace podpool
