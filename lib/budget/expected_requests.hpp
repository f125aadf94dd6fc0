#pragma once

#include <algorithm>
#include <map>

#include "pods/pool_spec.hpp"

namespace podpool {

/// What a pool's next pods will request. Admission can add to a template, as a LimitRange or an
/// injected sidecar does, so the API server is asked, and is asked again when its word is old.
class ExpectedRequests {
 public:
  /// `spec` may change.
  explicit ExpectedRequests(const PoolSpec& spec) : spec_(spec) {}

  [[nodiscard]] const Resources& of(std::size_t variant) const {
    const Answer* answer = find(variant);
    return answer != nullptr && answer->requests ? *answer->requests : spec_.requests_of(variant);
  }
  /// Whether a pod may be made without asking first.
  [[nodiscard]] bool is_known(std::size_t variant, Instant now) const {
    const Answer* answer = find(variant);
    return answer != nullptr && now < answer->good_until;
  }
  [[nodiscard]] bool was_ever_asked(std::size_t variant) const { return find(variant) != nullptr; }
  /// For a pool that makes no pod because none would fit. `never` while a question is open.
  [[nodiscard]] Instant ask_again_at(std::size_t variant) const {
    if (open_questions_ > 0) return never;
    const Answer* answer = find(variant);
    return answer != nullptr ? answer->heard_at + memory : Instant();
  }

  void on_asked() { ++open_questions_; }
  void on_answer(std::uint64_t template_hash, const std::optional<Resources>& requests,
                 Instant now) {
    --open_questions_;
    learn(template_hash, requests, now);
  }
  /// With no requests, the question failed.
  void learn(std::uint64_t template_hash, const std::optional<Resources>& requests, Instant now) {
    std::erase_if(answers_, [&](const auto& entry) { return !is_current(entry.first); });
    Answer& answer = answers_[template_hash];
    answer.heard_at = now;
    if (requests) answer = {requests, now, now + memory};
  }

 private:
  static constexpr Duration memory = 30s;

  struct Answer {
    std::optional<Resources> requests;
    Instant heard_at;
    Instant good_until;
  };

  [[nodiscard]] const Answer* find(std::size_t variant) const {
    const auto found = answers_.find(spec_.policy.hash_of(variant));
    return found == answers_.end() ? nullptr : &found->second;
  }
  [[nodiscard]] bool is_current(std::uint64_t hash) const {
    return hash == spec_.policy.template_hash ||
           std::ranges::count(spec_.policy.variants, hash, &VariantPolicy::template_hash) > 0;
  }

  const PoolSpec& spec_;
  std::map<std::uint64_t, Answer> answers_;  // By the template's hash.
  int open_questions_ = 0;
};

}  // namespace podpool
