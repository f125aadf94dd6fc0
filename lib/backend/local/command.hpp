#pragma once

#include <string>
#include <string_view>

#include "base/json.hpp"
#include "base/result.hpp"
#include "base/system.hpp"
#include "base/time.hpp"
#include "io/child_process.hpp"
#include "pool/pod.hpp"

/// What a kubelet would make of a pod's worker container, for a process on this machine.
namespace podpool {

/// Where a worker's output shows, besides its own log.
enum class OutputShows : std::uint8_t { nowhere, in_daemons_log, in_last_words_too };

struct LocalCommand {
  ProcessSpec process;
  Duration grace_period = 30s;
  OutputShows output_shows = OutputShows::in_last_words_too;
};

/// The process inherits `inherited`, except podpool's own token.
Result<LocalCommand> local_command(const Json& manifest, const Pod& pod,
                                   const std::string& namespace_name, Environment inherited);

}  // namespace podpool
