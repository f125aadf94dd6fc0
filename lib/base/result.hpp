#pragma once

#include <boost/system/result.hpp>
#include <string>
#include <string_view>
#include <type_traits>

namespace podpool {

/// An expected failure, in words that can be shown to a user.
struct Error {
  std::string message;

  [[nodiscard]] Error during(std::string_view phase) const {
    return {std::string(phase) + ": " + message};
  }
};

template <class T, class E = Error>
class Result : public boost::system::result<T, E> {
 public:
  using boost::system::result<T, E>::result;

  /// A `T` is always the value. Boost calls it ambiguous if it could also initialise an `E`.
  template <class Value>
    requires std::is_same_v<std::remove_cvref_t<Value>, T> && std::is_constructible_v<E, Value>
  Result(Value&& value)
      : boost::system::result<T, E>(boost::system::in_place_value, std::forward<Value>(value)) {}
};

}  // namespace podpool
