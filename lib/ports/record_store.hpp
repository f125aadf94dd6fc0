#pragma once

#include <functional>
#include <string>

#include "ports/state_store.hpp"

namespace podpool {

/// podpool works without these records, but a restart then forgets what they hold.
inline constexpr const char* endings_record = "endings";
inline constexpr const char* timings_record = "timings";
inline constexpr const char* spare_record = "spare";

struct RecordName {
  std::string namespace_name;
  std::string installation;
  std::string name;  // Lower-case letters, digits and `-`.
};

/// Holds one text that belongs to the installation, and to no pool. Calls may overlap.
class RecordStore {
 public:
  using Loaded = StateStore::Loaded;

  virtual ~RecordStore() = default;

  /// For messages: "ConfigMap dask/podpool-record-usage".
  [[nodiscard]] virtual std::string location() const = 0;
  virtual void load(std::function<void(Loaded)> done) = 0;
  /// A conflict unless what is stored has `record.version`, which is empty for nothing.
  virtual void store(StoredState record, Permit permit, OnWritten done) = 0;
};

}  // namespace podpool
