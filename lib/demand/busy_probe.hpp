#pragma once

#include <string>
#include <variant>
#include <vector>

#include "demand/demand.hpp"
#include "pool/busy_answer.hpp"
#include "pool/pod.hpp"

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

BusyProbe::Exec command_for(BusyProbe::Exec command, const Pod& pod);
Fetch fetch_for(const BusyProbe& probe, const Pod& pod);

BusyAnswer busy_answer_of(const Result<int>& exit_code);
BusyAnswer busy_answer_of(const Fetched& fetched, const std::string& pointer);

}  // namespace podpool
