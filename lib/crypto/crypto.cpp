#include "crypto/crypto.hpp"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

#include <algorithm>
#include <boost/algorithm/hex.hpp>
#include <cctype>

namespace podpool {
namespace {

const unsigned char* bytes(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}
unsigned char* writable_bytes(std::string& text) {
  return reinterpret_cast<unsigned char*>(text.data());
}

}  // namespace

Digest sha256(std::string_view data) {
  Digest digest{};
  SHA256(bytes(data), data.size(), digest.data());
  return digest;
}

std::string to_hex(const Digest& digest) {
  std::string text;
  boost::algorithm::hex_lower(digest, std::back_inserter(text));
  return text;
}

std::string hex_digest_of(std::string_view data) { return to_hex(sha256(data)); }

bool same_digest(const Digest& a, const Digest& b) {
  return CRYPTO_memcmp(a.data(), b.data(), a.size()) == 0;
}

std::string base64_encode(std::string_view data) {
  std::string text((data.size() + 2) / 3 * 4 + 1, '\0');
  const int size =
      EVP_EncodeBlock(writable_bytes(text), bytes(data), static_cast<int>(data.size()));
  text.resize(static_cast<std::size_t>(size));
  return text;
}

std::optional<std::string> base64_decode(std::string_view text) {
  std::string packed(text);
  std::erase_if(packed, [](unsigned char c) { return std::isspace(c) != 0; });
  std::string data(packed.size(), '\0');
  const int size =
      EVP_DecodeBlock(writable_bytes(data), bytes(packed), static_cast<int>(packed.size()));
  const auto padding = std::ranges::count(packed, '=');
  if (size < padding) return std::nullopt;
  data.resize(static_cast<std::size_t>(size - padding));
  return data;
}

}  // namespace podpool
