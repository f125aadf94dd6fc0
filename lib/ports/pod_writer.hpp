#pragma once

#include <optional>
#include <string>

#include "base/result.hpp"
#include "base/system.hpp"
#include "pool/resources.hpp"
#include "ports/write.hpp"

namespace podpool {

/// Makes and deletes one pool's pods.
class PodWriter {
 public:
  struct Creation {
    std::string name;
    std::optional<std::string> block_command;
    std::size_t variant = 0;
    Environment variables;  // Beside the template's.
    std::string made_for;   // The scheduler's pod, if they hold its address.
  };
  struct Deletion {
    std::string name;
    std::string uid;
    std::string version;  // If set, a pod that has changed since is a conflict.
    std::optional<std::int32_t> grace_seconds;  // In place of the pod's own.
  };

  virtual ~PodWriter() = default;

  /// A pod that admission takes out of the pool is deleted again, and the create fails.
  virtual void create(Creation creation, Permit permit, OnWritten done) = 0;
  /// What a pod of this variant would request, with what admission adds. Nothing is made.
  virtual void dry_run(Creation creation, std::function<void(Result<Resources, Trouble>)> done) = 0;
  /// A pod that is gone already counts as done.
  virtual void remove(Deletion deletion, Permit permit, OnWritten done) = 0;
  /// Ends the drain hook of a pod that is being deleted, so that its worker gets SIGTERM.
  virtual void release(const Pod& pod, Permit permit, OnWritten done) = 0;
  /// Whether a create of this name has left a pod, as of now.
  virtual void look_up(const std::string& name, std::function<void(Lookup)> done) = 0;
};

}  // namespace podpool
