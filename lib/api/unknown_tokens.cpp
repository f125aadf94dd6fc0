#include "api/unknown_tokens.hpp"

#include "api/responses.hpp"
#include "control/instance.hpp"

namespace podpool::api {
namespace {

Grant grant_for_key(const std::string& pool, const std::string& owner, std::string digest) {
  Grant grant{.user = owner, .key_digest = std::move(digest)};
  grant.pools.emplace().insert(pool);
  return grant;
}

}  // namespace

std::optional<UnknownTokens::Verdict> UnknownTokens::judge_as_key(const std::string& token,
                                                                  const std::string& pool) const {
  const std::string digest = hex_digest_of(token);
  const Fleet::Pools& pools = instance_.pools();
  const auto has_key = [&](const auto& entry) { return entry.second->has_key(digest); };
  const auto found = pool.empty() ? std::ranges::find_if(pools, has_key) : pools.find(pool);
  if (found != pools.end() && has_key(*found)) {
    const PoolSpec& spec = found->second->spec();
    // A scheduler must still say which workers are busy, while they leave.
    const bool is_owners = spec.origin && spec.origin->order.key_digest == digest;
    if (is_owners && spec.defect && spec.defect->kind == Defect::Kind::owner_not_admitted) {
      return Refused{problem(403, "the key no longer works: " + spec.defect->message)};
    }
    return grant_for_key(spec.name, spec.user.name, digest);
  }
  if (found != pools.end() && found->second->spec().hosts_scheduler() &&
      !found->second->ledger().loaded()) {
    return Refused{problem(503, "the pool's keys are not known yet")};
  }
  const Fleet& fleet = *instance_.fleet();
  const EndedPool* ended = fleet.ended_pools().find(
      pool, fleet.wall_time(), [&](const EndedPool& one) { return one.key_digest == digest; });
  if (ended == nullptr) return std::nullopt;
  return grant_for_key(pool, ended->owner, digest);
}

Async<UnknownTokens::Verdict> UnknownTokens::judge(std::string token, std::string pool,
                                                   const net::Request* request) {
  if (auto verdict = judge_as_key(token, pool)) {
    auto old = *verdict ? hub_.token_to_refresh((*verdict)->user) : std::nullopt;
    if (old) refreshes_.spawn(refresh_groups(std::move(*old)));
    co_return std::move(*verdict);
  }
  const auto user = co_await hub_.user_of(std::move(token), request->peer, request->given_up);
  if (user && *user) {
    if (Fleet* fleet = instance_.fleet()) fleet->set_hub_groups((*user)->name, (*user)->groups);
    Grant grant;
    grant.user = (*user)->name;
    co_return grant;
  }
  Refused refused{problem(401, "the token is not valid"), hub_.on_refused(request->peer)};
  if (!user) {
    // The caller may well be the pool's owner, who must lose nothing by the hub's outage.
    PoolController* about = instance_.find(pool);
    if (about != nullptr && about->spec().origin) about->note_outage();
    refused.response =
        problem(503, "cannot ask JupyterHub whose token this is: " + user.error().message);
  }
  co_return refused;
}

Async<> UnknownTokens::refresh_groups(std::string token) {
  const auto user = co_await hub_.user_of(std::move(token), std::string(), nullptr);
  Fleet* fleet = instance_.fleet();
  if (user && *user && fleet != nullptr) fleet->set_hub_groups((*user)->name, (*user)->groups);
}

}  // namespace podpool::api
