#pragma once

#include <optional>
#include <string>
#include <utility>

#include "base/backoff.hpp"
#include "pool/roster.hpp"

namespace podpool {

/// Asks why pods are slow to start where their status does not say. It asks about one at a time,
/// ever more rarely, and takes the answer to hold for all, since they share a template.
class CauseLookup {
 public:
  /// The worker to ask about, and when.
  [[nodiscard]] std::pair<const Worker*, Instant> next(const Roster& roster) const {
    if (roster.unexplained().empty()) return {nullptr, never};
    const Worker* oldest = *roster.unexplained().begin();
    return {oldest, std::max(oldest->first_seen + overdue_after, not_before_)};
  }

  void on_asked(const Worker& worker) {
    if (std::exchange(subject_, worker.pod.name) != worker.pod.name) backoff_.reset();
    not_before_ = never;
  }

  void on_answer(std::optional<Trouble> cause, Instant now, std::uint64_t random) {
    cause_ = std::move(cause);
    not_before_ = now + backoff_.next(random);
  }

  /// Null once the pod that was asked about has moved on.
  [[nodiscard]] const Trouble* cause(const Roster& roster) const {
    const Worker* worker = cause_ ? roster.find(subject_) : nullptr;
    return worker != nullptr && roster.unexplained().contains(worker) ? &*cause_ : nullptr;
  }

  [[nodiscard]] const std::string& subject() const { return subject_; }
  [[nodiscard]] std::string last_message() const { return cause_ ? cause_->message : ""; }

 private:
  std::string subject_;
  std::optional<Trouble> cause_;
  Instant not_before_;
  Backoff backoff_{5s, 2min};
};

}  // namespace podpool
