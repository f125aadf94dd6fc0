#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/time.hpp"
#include "pool/busy_answer.hpp"

namespace podpool {

/// What workers have said to their busy probe, by name, and when each is to be asked again.
class BusyAnswers {
 public:
  static constexpr int max_in_flight = 8;
  /// A delete that could not be sent by then needs a new answer.
  static constexpr Duration longest_trust = 5s;

  void on_asked(const std::string& name);
  /// An unclear one counts as busy. One that is `awaited` is asked again soon, however many are.
  enum class Urgency : std::uint8_t { surplus, awaited };
  void on_answer(const std::string& name, const BusyAnswer& answer, Urgency urgency, Instant now);
  void forget(const std::string& name);

  /// Until it says otherwise, or is forgotten.
  [[nodiscard]] bool is_busy(const std::string& name) const { return busy_.contains(name); }
  [[nodiscard]] bool any_is_busy() const { return !busy_.empty(); }
  [[nodiscard]] bool is_idle(const std::string& name) const { return idle_.contains(name); }
  [[nodiscard]] bool has_just_said_idle(const std::string& name, Instant now) const;
  [[nodiscard]] bool is_being_asked(const std::string& name) const { return asked_.contains(name); }
  [[nodiscard]] int room() const { return max_in_flight - static_cast<int>(asked_.size()); }

  [[nodiscard]] std::vector<std::string> idle() const;
  [[nodiscard]] std::vector<std::string> busy() const;
  /// Those that are busy and are not being asked, each with the time for that.
  [[nodiscard]] const auto& to_ask_again() const { return to_ask_again_; }
  /// For each whose last answer was unclear, why.
  [[nodiscard]] const auto& unclear() const { return unclear_; }

 private:
  struct Busy {
    Duration pause{};
    Instant ask_again_at;
  };

  std::set<std::string> asked_;
  std::map<std::string, Instant> idle_;  // When it said so.
  std::map<std::string, Busy> busy_;
  std::set<std::pair<Instant, std::string>> to_ask_again_;
  std::map<std::string, std::string> unclear_;
};

}  // namespace podpool
