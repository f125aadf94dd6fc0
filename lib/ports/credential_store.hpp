#pragma once

#include <functional>
#include <string>

#include "base/result.hpp"
#include "ports/write.hpp"

namespace podpool {

/// What a client needs to connect to a hosted scheduler, in PEM.
struct Credentials {
  std::string certificate;
  std::string key;
};

/// Holds the files that a hosted scheduler's pod mounts.
class CredentialStore {
 public:
  using Loaded = Result<Credentials, Trouble>;

  virtual ~CredentialStore() = default;

  /// Makes those that are missing: the credentials, the pool's key and the Python package.
  /// The result's `id` is the digest of that key.
  virtual void prepare(Permit permit, OnWritten done) = 0;
  virtual void load(std::function<void(Loaded)> done) = 0;
  /// All but the package, which pools share. It is done if they are gone already.
  virtual void erase(Permit permit, OnWritten done) = 0;
};

}  // namespace podpool
