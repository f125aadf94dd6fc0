#pragma once

#include <functional>
#include <memory>

#include "election/routing.hpp"
#include "sim/model_deployment.hpp"

namespace podpool::sim {

/// One scale call on one connection, from a client or from a standby.
struct ModelCall {
  struct Answer {
    int status = 0;
    bool keep_alive = false;
    bool superseded = false;
  };

  std::string pool;
  ScaleRequest request;
  Routing::Origin origin = Routing::Origin::caller;
  std::function<void(const Answer&)> on_answer;
  Routing::Demand demand = Routing::Demand::awaited;  // Its sender changes this by closing.
};

/// Does for one call what the dispatcher does: follows Routing, to a controller or to the leader.
class ModelExchange : public std::enable_shared_from_this<ModelExchange> {
 public:
  /// Is told of each call that this daemon passes on.
  using OnForward = std::function<void(const ModelDaemon&)>;

  static void start(ModelDeployment& replicas, ModelDaemon& daemon, std::shared_ptr<ModelCall> call,
                    OnForward on_forward);

  ModelExchange(ModelDeployment& replicas, ModelDaemon& daemon, std::shared_ptr<ModelCall> call,
                OnForward on_forward);
  ModelExchange(const ModelExchange&) = delete;
  ModelExchange& operator=(const ModelExchange&) = delete;
  ~ModelExchange() { end_attempt(); }

 private:
  void step();
  void answer_here();
  void forward(const std::string& url);
  void end_attempt();
  void finish(int status, bool superseded);

  ModelDeployment& replicas_;
  ModelDaemon& daemon_;
  std::weak_ptr<void> daemon_alive_;
  World& world_;
  std::shared_ptr<ModelCall> call_;  // Null once it is answered.
  OnForward on_forward_;
  Routing routing_;
  std::shared_ptr<ModelCall> attempt_;
};

}  // namespace podpool::sim
