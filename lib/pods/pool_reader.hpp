#pragma once

#include "input/document.hpp"
#include "pods/pool_spec.hpp"

namespace podpool {

enum class BackendKind : std::uint8_t { kubernetes, local };

/// What the rest of the configuration means for each pool.
struct PoolSetting {
  BackendKind backend = BackendKind::kubernetes;
  std::string default_namespace;
};

/// One pool's text, and what goes with it.
struct PoolSource {
  Field field;
  const PoolSetting& setting;
  const Document* template_file;
  std::span<const Field> overlays;
};

/// Its `template`, or that of its `templateFile`. Throws InputError.
Json read_full_template(const PoolSource& given);

/// Throws InputError. `template_file` stands in for the file that `templateFile` names. Each of
/// `overlays` is laid over the pool in turn, as a variant is, and before any variant.
PoolSpec read_pool(const std::string& name, const Field& field, const PoolSetting& setting,
                   const Document* template_file = nullptr, std::span<const Field> overlays = {});

}  // namespace podpool
