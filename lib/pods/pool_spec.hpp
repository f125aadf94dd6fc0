#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json.hpp"
#include "input/selector.hpp"
#include "pods/pod_template.hpp"
#include "pool/origin.hpp"
#include "pool/owner.hpp"
#include "pool/policy.hpp"
#include "pool/resources.hpp"

namespace podpool {

inline constexpr int max_pool_size = 1'000'000;

/// Why a pool's profile gives it no more pods.
struct Defect {
  enum class Kind : std::uint8_t { no_template, owner_not_admitted };

  Kind kind = Kind::no_template;
  std::string message;
};

/// One pool, checked and complete.
struct PoolSpec {
  std::string name;
  std::string namespace_name;
  Selector selector;
  PoolPolicy policy;
  PodTemplate pod_template;  // With variants, that of the first.
  std::vector<PodTemplate> variant_templates;
  Labels pod_labels;
  std::string name_prefix;
  std::string container;
  std::string shell = "/bin/sh";  // These two are for blocks.
  std::string init_script;
  Resources pod_requests{1, 0, 0, 0};  // With variants, the most of each.
  std::optional<Origin> origin;        // Of a pool that was made from a profile.
  User user;                           // Whose it is, with all their groups.
  Labels origin_labels;                // No hash includes them.
  std::chrono::seconds expire_after{};
  std::optional<Defect> defect;

  /// By the template alone.
  [[nodiscard]] const Resources& requests_of(std::size_t variant) const {
    return variant < policy.variants.size() ? policy.variants[variant].requests : pod_requests;
  }
};

Selector default_selector(std::string_view pool);
Owner owner_of(const PoolSpec& spec);

/// Gives `pool` this template, completed, and everything that follows from it.
void set_template(PoolSpec& pool, Json pod_template);

/// The Pod for a worker, or for a block if there is a command. It has none of the pool's secrets.
Json worker_manifest(const PoolSpec& pool, std::string_view name,
                     const std::optional<std::string>& block_command, std::size_t variant = 0);

}  // namespace podpool
