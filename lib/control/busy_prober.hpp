#pragma once

#include <functional>
#include <memory>

#include "base/lifetime.hpp"
#include "control/pool_context.hpp"
#include "control/pool_requests.hpp"
#include "pods/pool_spec.hpp"
#include "pool/replicas/probing.hpp"

namespace podpool {

/// Asks a pool's workers whether they are busy, just before they would go.
class BusyProber {
 public:
  /// The arguments must outlive it, and `spec` must keep a probe for as long.
  BusyProber(PoolContext& context, const PoolSpec& spec, ReplicasState& state, PodReader& reader,
             std::function<void()> on_answer);

  /// Takes from the plan what must wait for an answer, and asks for those.
  void hold_back(Plan& plan);
  [[nodiscard]] bool lets_go(const Worker& worker) const;
  /// Has every worker asked, unless that is under way or has just ended.
  WorkSearch search_for_work();

 private:
  void ask(const std::string& name, const FairQueue::Turn& turn);
  void end_search(WorkSearch outcome);
  void take_answer(const std::string& name, const BusyAnswer& given);

  PoolContext& context_;
  const PoolSpec& spec_;
  ReplicasState& state_;
  PodReader& reader_;
  std::unique_ptr<Fetcher> fetcher_;
  std::function<void()> on_answer_;
  std::set<std::string> yet_to_search_;
  WorkSearch search_ = WorkSearch::found_none;
  Instant search_holds_until_;
  Lifetime lifetime_;
};

}  // namespace podpool
