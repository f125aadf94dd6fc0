#pragma once

#include <string>
#include <variant>
#include <vector>

#include "demand/demand.hpp"

namespace podpool {

/// How a worker is asked whether it is busy.
struct BusyProbe {
  using Exec = std::vector<std::string>;
  struct HttpGet {
    int port = 0;
    std::string path;
    std::string pointer;
  };

  std::variant<Exec, HttpGet> question;
  Duration timeout{};
};

/// Throws InputError.
BusyProbe read_busy_probe(const Field& field);

Fetch fetch_for(const BusyProbe& probe, const std::string& ip);

/// Whether it is busy. An error is no clear answer.
Result<bool> is_busy_by(const Result<int>& exit_code);
Result<bool> is_busy_by(const Fetched& fetched, const std::string& pointer);

}  // namespace podpool
