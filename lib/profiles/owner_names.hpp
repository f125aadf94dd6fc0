#pragma once

#include <string>
#include <string_view>

/// A user's name as KubeSpawner spells it, so that a pool's workers find the home that a hub made.
namespace podpool {

/// Its `safe` scheme, which is also a valid label value.
std::string slug_of(std::string_view user);
/// Its older `escape` scheme. That gives two names one spelling only if one has control characters,
/// which no user's name may have.
std::string escaped_name_of(std::string_view user);

}  // namespace podpool
