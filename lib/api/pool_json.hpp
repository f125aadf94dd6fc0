#pragma once

#include <string>

#include "control/pool_controller.hpp"
#include "pods/presets/dask_offer.hpp"
#include "pool/blocks/records.hpp"
#include "pool/replicas/leaving.hpp"
#include "pool/replicas/naming.hpp"
#include "pool/replicas/requests.hpp"

/// The JSON shapes of pools, workers and blocks. They are a public contract.
namespace podpool::api {

std::string status_json(const PoolController& pool);
/// The status, with what a scale call adds to it.
std::string scale_reply_json(const PoolController& pool, const ScaleEffect& outcome,
                             bool is_scale_down);
std::string drain_reply_json(const PoolController& pool, const DrainEffect& effect);
struct FoundWorker {
  const PoolController* pool;
  const Worker* worker;
  WorkerSearch::Match match;
};

std::string workers_json(const std::vector<FoundWorker>& workers, std::size_t total);
std::string budget_json(const BudgetEnforcer& enforcer, const Limits& of_user);
/// Ages, not times, so that a reader's clock need not agree with ours.
std::string history_json(const History& history, Instant now);
std::string spare_json(const SpareStatus& spare);
std::string offer_json(const Offer& offer);
std::string block_json(const BlockView& block);
std::string blocks_json(const std::vector<BlockView>& blocks);

}  // namespace podpool::api
