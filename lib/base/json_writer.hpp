#pragma once

#include <concepts>
#include <optional>
#include <string>
#include <string_view>

#include "base/text.hpp"

namespace podpool {

/// Writes JSON in the order given. A tree of a large pool's workers would take ten times the
/// memory of its text, and building one is most of the cost of a status request.
class JsonWriter {
 public:
  JsonWriter() { text_.reserve(1024); }  // Most statuses fit.

  JsonWriter& open(char bracket) {
    separate();
    text_ += bracket;
    return *this;
  }

  JsonWriter& close(char bracket) {
    text_ += bracket;
    return *this;
  }

  /// `name` is one of our own, which needs no escaping.
  JsonWriter& key(std::string_view name) {
    separate();
    text_ += '"';
    text_.append(name).append("\":");
    return *this;
  }

  JsonWriter& value(std::string_view text) {
    separate();
    append_json_string(text_, text);
    return *this;
  }

  /// Text that is JSON already, such as a formatted fraction.
  JsonWriter& literal(std::string_view json) {
    separate();
    text_ += json;
    return *this;
  }

  template <std::integral Number>
  JsonWriter& value(Number number) {
    separate();
    if constexpr (std::same_as<Number, bool>) {
      text_ += number ? "true" : "false";
    } else {
      text_ += std::to_string(number);
    }
    return *this;
  }

  template <class T>
  JsonWriter& value(const std::optional<T>& maybe) {
    if (maybe) return value(*maybe);
    separate();
    text_ += "null";
    return *this;
  }

  template <class T>
  JsonWriter& member(std::string_view name, const T& content) {
    return key(name).value(content);
  }

  std::string take() { return std::move(text_); }

 private:
  void separate() {
    if (!text_.empty() && text_.back() != '{' && text_.back() != '[' && text_.back() != ':') {
      text_ += ',';
    }
  }

  std::string text_;
};

}  // namespace podpool
