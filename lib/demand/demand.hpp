#pragma once

#include <cstdint>
#include <string>

#include "demand/fetch.hpp"
#include "input/document.hpp"

namespace podpool {

/// Where a pool finds how many items there are, waiting or running, and what it makes of that.
struct Demand {
  enum class Source : std::uint8_t { http, prometheus };

  Source source = Source::http;
  Fetch fetch;
  std::string pointer;
  double per_worker = 1;
  Duration keep_last{};
  Duration every = 1s;

  bool operator==(const Demand&) const = default;
};

/// These throw InputError.
Demand read_demand(const Field& field);
std::string read_pointer(const Field& field);
Duration read_timeout(const Field& field);

}  // namespace podpool
