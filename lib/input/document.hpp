#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <unordered_map>
#include <vector>

#include "base/json.hpp"
#include "base/result.hpp"
#include "base/time.hpp"
#include "input/quantity.hpp"

namespace podpool {

/// Bad input, named by place and cause. Readers throw it; `read_input` turns it into a value.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

template <class Reader, class T = std::invoke_result_t<Reader>>
Result<T> read_input(const Reader& reader) {
  try {
    return reader();
  } catch (const InputError& error) {
    return Error{error.what()};
  }
}

class Field;

/// YAML or JSON input as a JSON tree that remembers where each value was written.
class Document {
 public:
  struct Origin {
    int line = 0;
    std::string spelling;  // Of an unquoted scalar, so that `1.10` can still be read as text.
  };
  using Origins = std::unordered_map<const Json*, Origin>;

  /// These throw InputError. `name` starts every message, and may be empty.
  static Document load(const std::filesystem::path& path);
  static Document parse(std::string_view text, std::string name);
  static Document from_json(Json value, std::string name);

  /// From now on its errors name keys alone, for readers who are not to learn of the file.
  void forget_place() { name_.clear(); }

  [[nodiscard]] Field root() const&;
  [[nodiscard]] Field root() const&& = delete;

 private:
  friend class Field;

  std::string name_;
  std::string root_path_;  // Of a copy: where its root stood.
  std::filesystem::path folder_;
  std::shared_ptr<Json> root_;
  Origins origins_;
};

/// A place in a Document, which must outlive it. It is absent if the key is missing or null.
/// Each accessor throws InputError if the value is absent or of another kind, except that an
/// absent list or mapping reads as empty.
class Field {
 public:
  [[nodiscard]] bool present() const;
  explicit operator bool() const { return present(); }
  [[nodiscard]] bool is_mapping() const;
  [[nodiscard]] bool is_list() const;

  Field operator[](std::string_view key) const;
  [[nodiscard]] std::vector<Field> items() const;
  [[nodiscard]] std::vector<std::pair<std::string, Field>> entries() const;

  /// Refuses any other key, and suggests the nearest of these.
  void allow_keys(std::initializer_list<std::string_view> keys) const;

  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::string text_or(std::string_view fallback) const;
  [[nodiscard]] std::string one_of(std::initializer_list<std::string_view> choices) const;
  [[nodiscard]] std::string dns_label() const;
  [[nodiscard]] std::vector<std::string> texts() const;
  [[nodiscard]] std::map<std::string, std::string> text_map() const;
  [[nodiscard]] std::map<std::string, std::string> labels() const;
  [[nodiscard]] std::int64_t integer(std::int64_t least, std::int64_t most) const;
  [[nodiscard]] int count(int least, int most) const;
  [[nodiscard]] bool boolean() const;
  [[nodiscard]] bool boolean_or(bool fallback) const;
  [[nodiscard]] Duration duration() const;
  [[nodiscard]] Quantity quantity() const;
  /// Relative to the folder of the file that names it.
  [[nodiscard]] std::filesystem::path path() const;
  [[nodiscard]] const Json& json() const;

  /// What to put in place of a string, if anything. `keys` lead to it, without list positions.
  using Rewrite =
      std::function<std::optional<Json>(const Field& text, std::span<const std::string> keys)>;
  /// A document of its own, whose errors still name the places in this one.
  [[nodiscard]] Document copy(const Rewrite& rewrite = {},
                              std::initializer_list<std::string_view> without_keys = {}) const;

  /// Throws "FILE:LINE: KEY: cause".
  [[noreturn]] void fail(std::string_view cause) const;

  template <class T>
  [[nodiscard]] T value_of(Result<T> result) const {
    if (!result) fail(result.error().message);
    return std::move(*result);
  }

 private:
  friend class Document;
  Field(const Document& document, const Json* value, std::string key_path, int parent_line);

  [[noreturn]] void expected(std::string_view kind) const;
  [[nodiscard]] Field item(std::size_t index) const;
  void copy_to(Json& target, Document& document, const Rewrite& rewrite,
               std::vector<std::string>& keys) const;

  const Document* document_;
  const Json* value_;
  const Document::Origin* origin_ = nullptr;
  std::string key_path_;
  int line_;
};

}  // namespace podpool
