#include "kube/pod_decoder.hpp"

#include <simdjson.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "kube/pod_events.hpp"
#include "pods/requests.hpp"
#include "pool/pod_marks.hpp"

namespace podpool::kube {
namespace {

using Value = simdjson::simdjson_result<simdjson::dom::element>;

constexpr std::size_t max_explanation_bytes = 512;
// With restartPolicy OnFailure a crashing worker never finishes by itself.
constexpr std::int64_t max_restarts = 3;

template <class T>
T get_or(const Value& value, T fallback) {
  T result{};
  return value.get(result) == simdjson::SUCCESS ? result : fallback;
}
std::string_view text(const Value& value) { return get_or<std::string_view>(value, {}); }
bool exists(const Value& value) { return value.error() == simdjson::SUCCESS && !value.is_null(); }

template <class Predicate>
Value find_item(const Value& list, const Predicate& wanted) {
  simdjson::dom::array items;
  if (list.get(items) == simdjson::SUCCESS) {
    for (const simdjson::dom::element item : items) {
      const Value value = simdjson::dom::element(item);
      if (wanted(value)) return value;
    }
  }
  return simdjson::NO_SUCH_FIELD;
}

template <class Action>
void for_each_item(const Value& list, const Action& action) {
  simdjson::dom::array items;
  if (list.get(items) != simdjson::SUCCESS) return;
  for (const simdjson::dom::element item : items) action(Value(simdjson::dom::element(item)));
}

Value find_by(const Value& list, std::string_view key, std::string_view wanted) {
  return find_item(list, [&](const Value& item) { return text(item[key]) == wanted; });
}

void explain(Pod& pod, const Value& source) {
  pod.reason = shorten(text(source["reason"]), max_explanation_bytes);
  pod.message = shorten(trim(text(source["message"])), max_explanation_bytes);
}

std::string_view worker_name(const Value& object, std::string_view preferred) {
  const Value containers = object["spec"]["containers"];
  const Value annotations = object["metadata"]["annotations"];
  for (const std::string_view name : {text(annotations[container_annotation]),
                                      text(annotations[default_container_annotation]), preferred}) {
    if (exists(find_by(containers, "name", name))) return name;
  }
  return exists(containers) ? text(containers.at(0)["name"]) : preferred;
}

bool is_running(const Value& container) { return exists(container["state"]["running"]); }

Reason waiting_reason(const Value& container) {
  const std::string_view reason = text(container["state"]["waiting"]["reason"]);
  if (reason.find("Image") != reason.npos || reason == "RegistryUnavailable") {
    return Reason::image_pull;
  }
  if (reason == "CrashLoopBackOff") return Reason::workers_failing;
  return reason.ends_with("Error") ? Reason::container_config : Reason::starting;
}

/// A container that keeps being restarted says why in its last end, and not in its wait.
void explain_restarts(Pod& pod, const Value& container) {
  explain(pod, container["state"]["waiting"]);
  const std::string_view words = text(container["lastState"]["terminated"]["message"]);
  if (!words.empty()) pod.message = last_words(words, max_last_words_bytes);
}

void read_wait(Pod& pod, const Value& object) {
  const Value status = object["status"];
  const Value scheduled = find_by(status["conditions"], "type", "PodScheduled");
  if (const Value gate = object["spec"]["schedulingGates"].at(0); exists(gate)) {
    pod.waiting = Reason::gated;
    pod.reason = "SchedulingGated";
    pod.message = "it waits for the scheduling gate " + std::string(text(gate["name"]));
    return;
  }
  // That condition outlasts the gates, until a scheduler looks at the pod.
  if (text(scheduled["status"]) == "False" && text(scheduled["reason"]) != "SchedulingGated") {
    explain(pod, scheduled);
    pod.waiting = reason_for_event("FailedScheduling", pod.message);
    return;
  }
  const auto in_trouble = [](const Value& item) {
    return waiting_reason(item) != Reason::starting;
  };
  for (const char* list : {"initContainerStatuses", "containerStatuses"}) {
    if (const Value container = find_item(status[list], in_trouble); exists(container)) {
      pod.waiting = waiting_reason(container);
      explain_restarts(pod, container);
      return;
    }
  }
  if (const Value init = find_item(status["initContainerStatuses"], is_running); exists(init)) {
    pod.message = "waiting for init container " + std::string(text(init["name"]));
  }
}

void read_end(Pod& pod, const Value& terminated) {
  pod.exit_code = static_cast<int>(get_or<std::int64_t>(terminated["exitCode"], 0));
  pod.phase = pod.exit_code == 0 ? Phase::succeeded : Phase::failed;
  pod.reason = shorten(text(terminated["reason"]), max_explanation_bytes);
  pod.message = last_words(text(terminated["message"]), max_last_words_bytes);
}

/// Whether the cluster ended the pod, or would not have it. Then its words are the cause.
void read_disruption(Pod& pod, const Value& status) {
  const Value condition = find_by(status["conditions"], "type", "DisruptionTarget");
  const std::string_view own_reason = text(status["reason"]);
  const bool is_target = text(condition["status"]) == "True";
  pod.disrupted = is_target || own_reason == "Evicted" ||
                  (text(status["phase"]) == "Failed" && !own_reason.empty() &&
                   own_reason != "DeadlineExceeded");
  if (is_target && own_reason.empty() && pod.phase == Phase::failed) explain(pod, condition);
}

void read_readiness(Pod& pod, const Value& conditions) {
  const Value ready = find_by(conditions, "type", "Ready");
  pod.ready = text(ready["status"]) != "False";
  if (pod.ready) return;
  pod.unready_since = parse_timestamp(text(ready["lastTransitionTime"])).value_or(pod.created);
  // The kubelet derives Ready from the containers, and always gives a reason. For a silent node,
  // the controller manager turns Ready alone to False.
  const std::string_view reason = text(ready["reason"]);
  pod.node_lost = (reason.empty() || reason == "NodeNotReady") &&
                  text(find_by(conditions, "type", "ContainersReady")["status"]) == "True";
}

void read_phase(Pod& pod, const Value& object) {
  const Value status = object["status"];
  const Value worker = find_by(status["containerStatuses"], "name", pod.container);
  const Value ended = worker["state"]["terminated"];
  const std::string_view phase = text(status["phase"]);
  // The kubelet gives this reason, and an exit code, to a container that it never made.
  pod.has_started =
      is_running(worker) || (exists(ended) && text(ended["reason"]) != "ContainerStatusUnknown");
  const auto failed = [](const Value& item) {
    return get_or<std::int64_t>(item["state"]["terminated"]["exitCode"], 0) != 0;
  };

  if (phase == "Succeeded" || phase == "Failed") {
    const Value failed_init = find_item(status["initContainerStatuses"], failed);
    if (exists(ended) || exists(failed_init)) {
      read_end(pod, exists(ended) ? ended : failed_init["state"]["terminated"]);
    }
    // The pod's own reason, such as Evicted, says more than its container's.
    if (exists(status["reason"])) explain(pod, status);
    if (exists(status["reason"]) || !exists(ended)) {
      pod.phase = phase == "Failed" ? Phase::failed : Phase::succeeded;
    }
  } else if (exists(ended) &&
             !(failed(worker) && text(object["spec"]["restartPolicy"]) == "OnFailure")) {
    read_end(pod, ended);
    pod.outlived = exists(find_item(status["containerStatuses"], is_running));
  } else if (waiting_reason(worker) == Reason::workers_failing &&
             get_or<std::int64_t>(worker["restartCount"], 0) >= max_restarts) {
    read_end(pod, worker["lastState"]["terminated"]);
    pod.phase = Phase::failed;
    explain_restarts(pod, worker);
  } else if (phase == "Running" && !exists(worker["state"]["waiting"]) && !exists(ended)) {
    pod.phase = Phase::running;
    if (pod.grace_seconds) {
      pod.running_since =
          parse_timestamp(text(worker["state"]["running"]["startedAt"])).value_or(WallTime());
    }
    read_readiness(pod, status["conditions"]);
  } else {
    read_wait(pod, object);
  }
}

/// The kubelet first writes Ready=False no later than the start time, and dates each change.
bool ceased_to_be_ready(const Value& status) {
  const Value ready = find_by(status["conditions"], "type", "Ready");
  if (text(ready["status"]) != "False") return false;
  const auto started = parse_timestamp(text(status["startTime"]));
  return started && parse_timestamp(text(ready["lastTransitionTime"])) > started;
}

/// Where the mapping has none, `otherwise` stands.
Resources read_amounts(const Value& mapping, Resources otherwise = {}) {
  if (!exists(mapping)) return otherwise;
  for (const auto resource : requestable) {
    const std::string_view given = text(mapping[key_of(resource)]);
    if (given.empty()) continue;
    if (const auto quantity = Quantity::parse(given))
      otherwise[resource] = amount_of(resource, *quantity);
  }
  return otherwise;
}

/// The API server has made a limit with no request the request too.
Resources read_requests(const Value& spec) {
  ContainerRequests containers;
  for_each_item(spec["initContainers"], [&](const Value& container) {
    containers.add_init(read_amounts(container["resources"]["requests"]),
                        text(container["restartPolicy"]));
  });
  for_each_item(spec["containers"], [&](const Value& container) {
    containers.add(read_amounts(container["resources"]["requests"]));
  });
  return read_amounts(spec["resources"]["requests"], containers.most()) +
         read_amounts(spec["overhead"], {1, 0, 0, 0});
}

Pod read_pod(const Value& object, const ContainerOf& container_of) {
  const Value metadata = object["metadata"];
  const Value status = object["status"];
  Pod pod;
  pod.name = text(metadata["name"]);
  pod.uid = text(metadata["uid"]);
  pod.version = text(metadata["resourceVersion"]);
  pod.pool = text(metadata["labels"][pool_label]);
  pod.created = parse_timestamp(text(metadata["creationTimestamp"])).value_or(WallTime());
  pod.terminating = exists(metadata["deletionTimestamp"]);
  pod.ends_by = parse_timestamp(text(metadata["deletionTimestamp"])).value_or(WallTime());
  pod.notice_seconds =
      static_cast<std::int32_t>(get_or<std::int64_t>(metadata["deletionGracePeriodSeconds"], 0));
  pod.grace_seconds = parse_integer<std::int32_t>(text(metadata["annotations"][grace_annotation]));
  pod.variant = text(metadata["annotations"][variant_annotation]);
  pod.requests = read_requests(object["spec"]);
  pod.template_hash =
      parse_integer<std::uint64_t>(text(metadata["annotations"][template_hash_annotation]), 16)
          .value_or(0);
  if (const auto name = text(metadata["annotations"][made_for_annotation]); !name.empty())
    pod.made_for = stable_hash(name);
  const auto controls = [](const Value& owner) {
    return get_or(owner["controller"], false) && text(owner["apiVersion"]) != owner_api_version;
  };
  pod.owned = exists(find_item(metadata["ownerReferences"], controls));
  pod.node = text(object["spec"]["nodeName"]);
  pod.ip = text(status["podIP"]);
  pod.second_ip = text(status["podIPs"].at(1)["ip"]);
  pod.container = worker_name(object, container_of ? container_of(pod.pool) : "");
  read_phase(pod, object);
  pod.was_ready = pod.ready || pod.node_lost || ceased_to_be_ready(status);
  read_disruption(pod, status);
  return pod;
}

/// Events are small and many, so they share a parser and its buffers.
simdjson::dom::parser& shared_parser() {
  thread_local simdjson::dom::parser parser;
  return parser;
}

ApiError unreadable(std::string_view what) {
  return {.reason = std::string(unreadable_reason),
          .message = "the API server sent an unreadable " + std::string(what),
          .maybe_applied = true};
}

}  // namespace

ApiResult<Pod> decode_pod(std::string_view json, const ContainerOf& container_of) {
  Pod pod = read_pod(shared_parser().parse(json.data(), json.size()), container_of);
  if (pod.uid.empty()) return unreadable("pod");
  return pod;
}

ApiResult<PodPage> decode_pod_page(std::string_view json, const ContainerOf& container_of) {
  simdjson::dom::parser parser;  // Its own, so that a page's worth of buffers is not kept.
  const Value root = parser.parse(json.data(), json.size());
  PodPage page{.version = std::string(text(root["metadata"]["resourceVersion"])),
               .continue_token = std::string(text(root["metadata"]["continue"]))};
  // An answer that is not a list must never pass for an empty one.
  if (page.version.empty() || root["items"].error() != simdjson::SUCCESS) return unreadable("list");
  const auto is_nameless = [&](const Value& item) {
    return page.pods.emplace_back(read_pod(item, container_of)).name.empty();
  };
  if (exists(find_item(root["items"], is_nameless))) return unreadable("list");
  return page;
}

Labels decode_labels(std::string_view json) {
  Labels labels;
  simdjson::dom::object entries;
  const Value root = shared_parser().parse(json.data(), json.size());
  if (root["metadata"]["labels"].get(entries) != simdjson::SUCCESS) return labels;
  for (const auto [key, value] : entries) labels.emplace(key, text(simdjson::dom::element(value)));
  return labels;
}

ApiResult<WatchEvent> decode_watch_event(std::string_view json, const ContainerOf& container_of) {
  const Value root = shared_parser().parse(json.data(), json.size());
  const std::string_view type = text(root["type"]);
  if (type == "ERROR") {
    const auto event = parse_json(json);
    return event ? ApiError::from_status(value_at(*event, "/object")) : unreadable("watch error");
  }
  WatchEvent event{.pod = read_pod(root["object"], container_of)};
  if (type == "DELETED") event.type = WatchEvent::Type::deleted;
  if (type == "BOOKMARK") event.type = WatchEvent::Type::bookmark;
  const bool known = type == "ADDED" || type == "MODIFIED" || type == "DELETED";
  if (event.pod.version.empty() || (type != "BOOKMARK" && (!known || event.pod.name.empty()))) {
    return unreadable("watch event");
  }
  return event;
}

}  // namespace podpool::kube
