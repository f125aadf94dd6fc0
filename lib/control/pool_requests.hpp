#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "pool/blocks/records.hpp"
#include "pool/replicas/drain.hpp"
#include "pool/replicas/requests.hpp"

/// What a pool may be able to do for its callers. A route asks the pool for the one that it needs.
namespace podpool {

/// Called exactly once, perhaps within the call that takes it.
template <class T>
using OnAnswer = std::function<void(Result<T, Refusal>)>;

class ScaleRequests {
 public:
  virtual ~ScaleRequests() = default;

  virtual void scale(ScaleRequest request, OnAnswer<ScaleEffect> reply) = 0;
  virtual void drain(DrainRequest request, OnAnswer<DrainEffect> reply) = 0;
};

class BlockRequests {
 public:
  virtual ~BlockRequests() = default;

  virtual void submit_block(std::string id, std::string command, std::optional<BlockLease> lease,
                            OnAnswer<BlockView> reply) = 0;
  virtual void cancel_block(std::string id, OnAnswer<BlockView> reply) = 0;
  /// Returns how many unfinished blocks have it.
  virtual int renew_lease(const std::string& name) = 0;

  [[nodiscard]] virtual Result<BlockView, Refusal> block(const std::string& id) const = 0;
  [[nodiscard]] virtual std::vector<BlockView> blocks() const = 0;
};

/// Of a pool that is to end for lack of work, among workers that nobody has had a reason to ask.
enum class WorkSearch : std::uint8_t { under_way, found_some, found_none };

}  // namespace podpool
