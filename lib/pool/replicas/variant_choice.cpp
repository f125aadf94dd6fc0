#include "pool/replicas/variant_choice.hpp"

namespace podpool {

bool VariantChoice::has_place(std::size_t variant) const {
  return state_.spare(variant) > planned_.at(variant);
}

/// One pod at a time asks whether there is room.
bool VariantChoice::is_due(std::size_t variant) const {
  const int asking = state_.replicas().counts(variant).pending + state_.launches().count(variant) +
                     planned_.at(variant);
  return asking == 0 && now_ >= state_.rooms()[variant].retry_at();
}

std::optional<std::size_t> VariantChoice::best() const {
  std::optional<std::size_t> worst_to_retry;
  std::optional<std::size_t> best_to_wait_in;
  std::optional<std::size_t> worst;
  for (std::size_t variant = 0; variant < state_.rooms().size(); ++variant) {
    const VariantRoom& room = state_.rooms()[variant];
    if (!has_place(variant)) continue;
    if (!room.is_lacking()) return variant;
    if (now_ >= room.retry_at()) worst_to_retry = variant;
    // A pod that waits for a node may bring one.
    if (!best_to_wait_in && room.trouble().reason == Reason::unschedulable)
      best_to_wait_in = variant;
    worst = variant;
  }
  if (worst_to_retry && worst_to_retry >= best_to_wait_in) return worst_to_retry;
  return best_to_wait_in ? best_to_wait_in : worst;
}

std::optional<std::uint8_t> VariantChoice::next() {
  if (state_.rooms().empty()) return 0;
  const auto variant = best();
  if (!variant) return std::nullopt;
  ++planned_.at(*variant);
  return static_cast<std::uint8_t>(*variant);
}

std::optional<std::uint8_t> VariantChoice::to_probe() const {
  if (state_.probe() != nullptr || state_.target() == 0) return std::nullopt;
  std::optional<std::uint8_t> best_due;
  int in_worse = 0;
  for (std::size_t variant = state_.rooms().size(); variant-- > 0;) {
    const bool is_untried =
        !state_.rooms()[variant].is_found() && has_place(variant) && is_due(variant);
    // Of several, the one that has waited longest, so that each gets its turn.
    if (in_worse > 0 && is_untried &&
        (!best_due || state_.rooms()[variant].retry_at() <= state_.rooms()[*best_due].retry_at())) {
      best_due = static_cast<std::uint8_t>(variant);
    }
    in_worse += state_.replicas().counts(variant).occupying;
  }
  return best_due;
}

}  // namespace podpool
