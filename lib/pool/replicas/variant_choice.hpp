#pragma once

#include <array>
#include <optional>

#include "pool/replicas/replicas_state.hpp"

namespace podpool {

/// Picks the variants of one plan's pods.
class VariantChoice {
 public:
  VariantChoice(const ReplicasState& state, Instant now) : state_(state), now_(now) {}

  /// For a pod that the target needs. Nothing if every variant is at its max.
  std::optional<std::uint8_t> next();
  /// A variant that is better than some worker's, and is due to be tried with one more pod.
  [[nodiscard]] std::optional<std::uint8_t> to_probe() const;

 private:
  [[nodiscard]] bool has_place(std::size_t variant) const;
  [[nodiscard]] bool is_due(std::size_t variant) const;
  [[nodiscard]] std::optional<std::size_t> best() const;

  const ReplicasState& state_;
  Instant now_;
  std::array<int, max_variants> planned_{};
};

}  // namespace podpool
