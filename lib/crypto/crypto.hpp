#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

namespace podpool {

using Digest = std::array<unsigned char, 32>;

Digest sha256(std::string_view data);
std::string to_hex(const Digest& digest);
std::string hex_digest_of(std::string_view data);

/// Takes the same time wherever they differ.
bool same_digest(const Digest& a, const Digest& b);

std::string base64_encode(std::string_view data);
/// White space is skipped.
std::optional<std::string> base64_decode(std::string_view text);

}  // namespace podpool
