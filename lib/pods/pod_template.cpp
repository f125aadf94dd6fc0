#include "pods/pod_template.hpp"

#include <nlohmann/json.hpp>

namespace podpool {

Json PodTemplate::json() const { return parse_trusted_json(*text_); }

}  // namespace podpool
