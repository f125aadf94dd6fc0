#pragma once

#include "api/access_control.hpp"
#include "api/forwarder.hpp"
#include "api/routes.hpp"
#include "net/http_server.hpp"

namespace podpool::api {

/// Takes each request through the route table and the access check, to a handler or the leader.
class Dispatcher final : public net::RequestHandler {
 public:
  Dispatcher(Services services, const AccessControl& access)
      : services_(services), access_(access) {}

  std::optional<net::Response> screen(const net::Request& head) override;
  Async<net::Response> handle(net::Request request) override;
  net::Response refuse(int status, std::string_view detail) override;

 private:
  struct Admitted {
    const Route* route = nullptr;
    Call call;
  };

  Result<Admitted, net::Response> admit(const net::Request& request);
  [[nodiscard]] bool answers_here(const Admitted& admitted) const;
  /// The leader's answer; or nothing, once this replica can answer.
  Async<std::optional<net::Response>> reach_leader(const Admitted* admitted,
                                                   const net::Request* request);

  Services services_;
  const AccessControl& access_;
  Forwarder forwarder_;
};

}  // namespace podpool::api
