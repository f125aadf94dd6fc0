#include "profiles/owner_names.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <array>

#include "base/text.hpp"

#include "crypto/crypto.hpp"

namespace podpool {
namespace {

constexpr std::size_t max_slug_length = 48;
constexpr std::size_t max_stem_length = max_slug_length - std::string_view("---01234567").size();

/// What is left of a name in the letters, digits and single dashes that a slug may have.
std::string stem_of(std::string_view user) {
  std::string stem = to_lower(user);
  // The only other letters whose lower case has one of a to z: the Kelvin sign, and a dotted I.
  RE2::GlobalReplace(&stem, "\u212A", "k");
  RE2::GlobalReplace(&stem, "\u0130", "i-");
  RE2::GlobalReplace(&stem, "[^a-z0-9]+", "-");
  stem = stem.substr(stem.starts_with('-') ? 1 : 0, max_stem_length);
  if (stem.ends_with('-')) stem.pop_back();
  if (stem.empty()) return "x";
  return is_digits(stem.substr(0, 1)) ? "x-" + stem.substr(0, max_stem_length - 2) : stem;
}

}  // namespace

std::string slug_of(std::string_view user) {
  static const RE2 plain("[a-z](-?[a-z0-9])*");
  if (user.size() <= max_slug_length && RE2::FullMatch(std::string(user), plain))
    return std::string(user);
  const Digest digest = sha256(user);
  return fmt::format("{}---{:02x}", stem_of(user),
                     fmt::join(digest.begin(), digest.begin() + 4, ""));
}

std::string escaped_name_of(std::string_view user) {
  std::string escaped;
  for (const char c : user) {
    const bool is_safe = (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9');
    escaped += is_safe ? std::string(1, c) : fmt::format("-{:x}", static_cast<unsigned char>(c));
  }
  return escaped;
}

}  // namespace podpool
