#pragma once

#include "api/access_control.hpp"
#include "api/forwarder.hpp"
#include "api/routes.hpp"
#include "api/throttle.hpp"
#include "api/unknown_tokens.hpp"
#include "election/routing.hpp"
#include "net/http_server.hpp"

namespace podpool::api {

/// Takes each request through the route table and the access check, to a handler or the leader.
class Dispatcher final : public net::RequestHandler {
 public:
  Dispatcher(EventLoop& loop, Services services, AccessControl& access)
      : services_(services),
        access_(access),
        unknown_tokens_(loop.executor(), services.instance, access.hub()),
        throttle_(loop) {}

  std::optional<net::Response> screen(const net::Request& head) override;
  Async<net::Response> handle(net::Request request) override;
  net::Response refuse(int status, std::string_view detail) override;

 private:
  struct Admitted {
    const Route* route = nullptr;
    Call call;
    Cost cost = Cost::light;
    std::string unknown_token;            // Until the leader has found out whose it is.
    std::size_t weight = 0;               // Of its body.
    std::optional<LimitedCaller> caller;  // Once it has been charged for.
    Duration answer_delay{};              // Slows down a caller who repeats what is refused.
    bool has_turn = false;
  };

  Result<Admitted, net::Response> admit(const net::Request& request);
  Async<net::Response> answer(Admitted* admitted, net::Request request);
  [[nodiscard]] Leadership leadership_for(const Admitted& admitted) const;
  /// The leader's answer or a refusal; or nothing, once this replica is to answer.
  Async<std::optional<net::Response>> route(Admitted* admitted, const net::Request* request);
  static bool may_be_answered(const Admitted& admitted);
  /// Takes one step towards that, each of which may wait. A refusal, or nothing.
  Async<std::optional<net::Response>> prepare(Admitted* admitted, const net::Request* request);
  /// A refusal; or nothing, once the caller has a grant.
  Async<std::optional<net::Response>> identify(Admitted* admitted, const net::Request* request);
  /// A refusal; or nothing, once the caller has waited for its share.
  Async<std::optional<net::Response>> wait_for_share(Admitted* admitted, LimitedCaller caller);
  void charge(const LimitedCaller& caller, Duration cost);
  Async<net::NetResult<net::Response>> forward(const LeaderAddress& leader,
                                               const net::Request& request);

  Services services_;
  AccessControl& access_;
  UnknownTokens unknown_tokens_;
  Forwarder forwarder_;
  Throttle throttle_;
};

}  // namespace podpool::api
