#pragma once

#include <string>

namespace podpool {

/// Both in PEM.
struct Certificate {
  std::string certificate;
  std::string key;
};

/// It is its own authority, so those who hold it trust each other and nobody else.
Certificate make_certificate(const std::string& name);

/// 256 random bits, in hexadecimal.
std::string make_secret();

}  // namespace podpool
