#pragma once

#include <string_view>

/// What the pod builder writes on a pod, and the decoder reads back.
namespace podpool {

/// The default selector of a pool is this label, with the pool's name.
inline constexpr std::string_view pool_label = "podpool/pool";
inline constexpr std::string_view owner_label = "podpool/owner";
inline constexpr std::string_view profile_label = "podpool/profile";
/// On a hosted scheduler, with the name of its pool.
inline constexpr std::string_view scheduler_label = "podpool/scheduler";
/// On a placeholder, with the name of its pool or profile.
inline constexpr std::string_view spare_label = "podpool/spare";
/// On a worker: the name of the scheduler's pod whose address it was given.
inline constexpr std::string_view made_for_annotation = "podpool/made-for";
inline constexpr std::string_view default_container_annotation =
    "kubectl.kubernetes.io/default-container";
/// The worker container's name, which outlasts a renaming in the template and an injected sidecar.
inline constexpr std::string_view container_annotation = "podpool/container";
inline constexpr std::string_view template_hash_annotation = "podpool/template-hash";
inline constexpr std::string_view variant_annotation = "podpool/variant";
/// On a pod with the drain hook: the seconds between its SIGTERM and its end.
inline constexpr std::string_view grace_annotation = "podpool/grace-seconds";
/// Of the owner that lets `kubectl drain` take a pod. No cluster serves it, so the garbage
/// collector cannot find that owner missing.
inline constexpr std::string_view owner_api_version = "podpool.invalid/v1";

}  // namespace podpool
