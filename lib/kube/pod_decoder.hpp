#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "kube/api_error.hpp"
#include "pool/pod.hpp"

/// Reads pods from the API server's JSON. This is the hot path, and the only user of simdjson.
/// `container` names the worker container for pods that have no default-container annotation;
/// a pod without such a container is judged by its first.
namespace podpool::kube {

struct PodPage {
  std::vector<Pod> pods;
  std::string version;
  std::string continue_token;  // Empty on the last page.
};

struct WatchEvent {
  enum class Type : std::uint8_t { changed, deleted, bookmark };
  Type type = Type::changed;
  Pod pod;  // Of a bookmark, only the version.
};

ApiResult<Pod> decode_pod(std::string_view json, std::string_view container);
ApiResult<PodPage> decode_pod_page(std::string_view json, std::string_view container);

/// An ERROR event is returned as the error that it carries.
ApiResult<WatchEvent> decode_watch_event(std::string_view json, std::string_view container);

}  // namespace podpool::kube
