#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/json.hpp"
#include "demand/busy_probe.hpp"
#include "input/selector.hpp"
#include "pods/pod_template.hpp"
#include "pool/origin.hpp"
#include "pool/owner.hpp"
#include "pool/policy.hpp"
#include "pool/resources.hpp"

namespace podpool {

inline constexpr int max_pool_size = 1'000'000;
inline constexpr std::string_view scheduler_suffix = ".scheduler";
inline constexpr std::string_view spare_infix = ".spare-";

/// Why a pool's profile gives it no more pods.
struct Defect {
  enum class Kind : std::uint8_t { no_template, owner_not_admitted };

  Kind kind = Kind::no_template;
  std::string message;
};

struct SchedulerSpec {
  SchedulerKind kind = SchedulerKind::custom;
  int port = 0;
  PodTemplate pod_template;  // Yet to be completed.
  Resources requests{1, 0, 0, 0};
};

/// One pool, checked and complete. A hosted scheduler has one too, as a pool of one pod.
struct PoolSpec {
  std::string name;
  std::string namespace_name;
  Selector selector;
  PoolPolicy policy;
  PodTemplate pod_template;  // With variants, that of the first.
  std::vector<PodTemplate> variant_templates;
  Labels pod_labels;
  Labels node_selector;  // That of `pod_template`.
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
  std::string parameters_json = "{}";  // Those of its order, each with its type.
  std::shared_ptr<const SchedulerSpec> scheduler;
  std::shared_ptr<const Demand> demand;
  std::shared_ptr<const BusyProbe> busy_probe;

  /// A scheduler's own `name` is POOL.scheduler, which no pool can have.
  [[nodiscard]] bool is_scheduler() const { return name.ends_with(scheduler_suffix); }
  [[nodiscard]] bool is_spare() const { return name.find(spare_infix) != name.npos; }
  [[nodiscard]] std::string pool_name() const { return name.substr(0, name.find('.')); }
  /// A user's pool keeps the scheduler that it has, whatever becomes of its profile.
  [[nodiscard]] bool hosts_scheduler() const {
    return origin ? origin->hosting.has_value() : scheduler != nullptr;
  }

  /// Its workers connect to that scheduler, which holds their work.
  [[nodiscard]] bool depends_on_scheduler() const;
  [[nodiscard]] bool is_only_sized_by_scheduler() const {
    return hosts_scheduler() && !depends_on_scheduler();
  }

  [[nodiscard]] std::optional<SchedulerKind> scheduler_kind() const {
    if (origin && origin->hosting) return origin->hosting->kind;
    return scheduler ? std::optional(scheduler->kind) : std::nullopt;
  }
  /// A worker's, by the template alone, and the scheduler's if there is one.
  [[nodiscard]] Resources least_requests() const {
    return scheduler ? pod_requests + scheduler->requests : pod_requests;
  }
  /// Of the workers and of the scheduler.
  [[nodiscard]] std::vector<PodTemplate> all_templates() const;
  /// By the template alone.
  [[nodiscard]] const Resources& requests_of(std::size_t variant) const {
    return variant < policy.variants.size() ? policy.variants[variant].requests : pod_requests;
  }
};

Selector default_selector(std::string_view pool);
Owner owner_of(const PoolSpec& spec);
/// What its pods are made from: `profile/NAME`, or `pool/NAME` for one of the configuration.
std::string source_of(const PoolSpec& spec);
inline std::string source_of_profile(const std::string& name) { return "profile/" + name; }

/// Gives `pool` this template, completed, and everything that follows from it.
void set_template(PoolSpec& pool, Json pod_template);

/// The Pod for a worker, or for a block if there is a command. It has none of the pool's secrets.
Json worker_manifest(const PoolSpec& pool, std::string_view name,
                     const std::optional<std::string>& block_command, std::size_t variant = 0);

}  // namespace podpool
