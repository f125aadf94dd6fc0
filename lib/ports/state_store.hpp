#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/result.hpp"
#include "pool/origin.hpp"
#include "ports/write.hpp"

namespace podpool {

struct StoredState {
  std::string text;
  std::string version;
};

/// Holds one pool's Intent, and apart from that its secrets.
class StateStore {
 public:
  using Loaded = Result<std::optional<StoredState>, Trouble>;

  virtual ~StateStore() = default;

  /// For messages: "ConfigMap dask/podpool-dask".
  [[nodiscard]] virtual std::string location() const = 0;
  virtual void load(std::function<void(Loaded)> done) = 0;
  /// A conflict unless what is stored has `state.version`, which is empty for nothing.
  virtual void store(StoredState state, Permit permit, OnWritten done) = 0;
  /// Those that the pool's origin names. If they are there already, that counts as done.
  virtual void store_secrets(const Secrets& secrets, Permit permit, OnWritten done) = 0;
  /// These two are done if it is gone already. The state's is a conflict if it has another version.
  virtual void erase_secrets(Permit permit, OnWritten done) = 0;
  virtual void erase(const std::string& version, Permit permit, OnWritten done) = 0;
};

}  // namespace podpool
