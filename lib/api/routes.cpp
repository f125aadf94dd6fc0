#include "api/routes.hpp"

#include <array>

#include "api/assets.hpp"
#include "api/block_routes.hpp"
#include "api/job_routes.hpp"
#include "api/pool_routes.hpp"
#include "api/profile_routes.hpp"
#include "api/responses.hpp"
#include "api/scale_routes.hpp"
#include "api/timings_routes.hpp"
#include "api/usage_routes.hpp"
#include "api/worker_routes.hpp"
#include "control/instance.hpp"

namespace podpool::api {
namespace {

Async<net::Response> get_health(Call /*call*/) { co_return text_response("ok\n", "text/plain"); }

Async<net::Response> get_readiness(Call call) {
  if (const auto cause = call.services->instance.why_not_ready()) co_return problem(503, *cause);
  co_return text_response("ok\n", "text/plain");
}

Async<net::Response> get_metrics(Call call) {
  co_return text_response(call.services->instance.render_metrics(),
                          "text/plain; version=0.0.4; charset=utf-8");
}

constexpr auto table = std::to_array<Route>({
    {"GET", "/", Access::open, get_page},
    {"GET", "/status.js", Access::open, get_page_script},
    {"GET", "/status.css", Access::open, get_page_style},
    {"GET", "/openapi.json", Access::open, get_openapi},
    {"GET", "/healthz", Access::open, get_health},
    {"GET", "/readyz", Access::open, get_readiness},
    {"GET", "/metrics", Access::open, get_metrics, Cost::heavy},
    {"GET", "/v1/profiles", Access::any_token, list_profiles},
    {"GET", "/v1/pools", Access::any_token, list_pools, Cost::heavy},
    {"GET", "/v1/pools/{pool}", Access::pool, get_pool},
    {"PUT", "/v1/pools/{pool}", Access::new_pool, put_pool},
    {"DELETE", "/v1/pools/{pool}", Access::pool, delete_pool},
    {"GET", "/v1/pools/{pool}/workers", Access::pool, list_workers, Cost::heavy},
    {"GET", "/v1/pools/{pool}/workers/{worker}/logs", Access::pool, get_worker_logs, Cost::heavy,
     Content::output},
    {"GET", "/v1/pools/{pool}/history", Access::pool, get_history},
    {"GET", "/v1/pools/{pool}/offer", Access::pool, get_offer},
    {"GET", "/v1/pools/{pool}/credentials", Access::pool, get_credentials, Cost::heavy,
     Content::secret},
    {"GET", "/v1/pools/{pool}/timings", Access::pool, get_timings},
    {"POST", "/v1/pools/{pool}/timings", Access::pool, post_timings, Cost::heavy},
    {"PUT", "/v1/pools/{pool}/goal", Access::pool, put_goal},
    {"PUT", "/v1/pools/{pool}/scale", Access::pool, put_scale},
    {"POST", "/v1/pools/{pool}/scale_up", Access::pool, post_scale_up},
    {"POST", "/v1/pools/{pool}/scale_down", Access::pool, post_scale_down},
    {"POST", "/v1/pools/{pool}/drain", Access::pool, post_drain, Cost::heavy},
    {"GET", "/v1/pools/{pool}/blocks", Access::pool, list_blocks, Cost::heavy},
    {"GET", "/v1/pools/{pool}/blocks/{id}", Access::pool, get_block},
    {"PUT", "/v1/pools/{pool}/blocks/{id}", Access::pool, put_block},
    {"DELETE", "/v1/pools/{pool}/blocks/{id}", Access::pool, delete_block},
    {"PUT", "/v1/pools/{pool}/leases/{lease}", Access::pool, put_lease},
    {"GET", "/v1/workers", Access::any_token, search_workers, Cost::heavy},
    {"GET", "/v1/usage", Access::any_token, get_usage, Cost::heavy},
    {"GET", "/v1/jobs", Access::everything, list_jobs},
    {"GET", "/v1/jobs/{template}/{key}", Access::everything, get_job},
    {"PUT", "/v1/jobs/{template}/{key}", Access::everything, put_job},
    {"DELETE", "/v1/jobs/{template}/{key}", Access::everything, delete_job},
    {"GET", "/v1/jobs/{template}/{key}/logs", Access::everything, get_job_logs},
});

}  // namespace

std::span<const Route> routes() { return table; }

}  // namespace podpool::api
