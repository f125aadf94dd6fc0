#pragma once

#include <memory>
#include <string>

#include "base/json.hpp"

namespace podpool {

/// A finished template. It is kept as text, which takes a tenth of the memory of its tree.
class PodTemplate {
 public:
  PodTemplate() = default;
  explicit PodTemplate(const Json& json)
      : text_(std::make_shared<const std::string>(to_text(json))) {}

  [[nodiscard]] Json json() const;

 private:
  std::shared_ptr<const std::string> text_;
};

}  // namespace podpool
