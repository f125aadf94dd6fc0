#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/fair_queue.hpp"
#include "base/runtime.hpp"
#include "kube/access.hpp"
#include "kube/api_error.hpp"
#include "kube/exec_plugin.hpp"
#include "net/http_client.hpp"

namespace podpool::kube {

/// Which of the client's slots a call competes for.
enum class Lane : std::uint8_t {
  prompt,   // Someone waits for the answer: stored state, lists, and the start of a watch.
  bulk,     // Pods and Events, which come in thousands and which a webhook can hold up.
  reading,  // Logs and Events that someone asks for, which a dead node can hold up.
  direct,   // The lease, which must wait behind nothing.
};

struct Call {
  std::string verb;  // As RBAC names it: get, list, watch, create, update, patch or delete.
  std::string target;
  std::string body;
  std::string accept = "application/json";
  Duration timeout = 40s;  // Beyond the 34 s in which the server answers any single write.
  std::function<bool()> permit;
  Lane lane = Lane::prompt;
  std::string flow;         // Who asks, such as a pool's owner. Flows share a lane evenly.
  Duration patience = 60s;  // For a turn. The timeout starts after that.
  std::optional<FairQueue::Turn> turn;  // If the caller has waited already.
};

/// What a request needs at this moment.
struct Session {
  std::shared_ptr<net::HttpClient> http;
  std::string authorization;
};

/// Talks to one API server, and keeps up with rotated tokens and certificates.
/// It repeats nothing but a 401, which was never executed: retrying is the caller's decision.
class Client : public std::enable_shared_from_this<Client> {
 public:
  using Observer = std::function<void(std::string_view verb, int code, Duration took)>;

  static Result<std::shared_ptr<Client>> create(Runtime& runtime, AccessOptions options);
  Client(Runtime& runtime, AccessOptions options, ClusterAccess access);

  [[nodiscard]] const ClusterAccess& access() const { return access_; }

  /// Is told of every request; the code is 0 if no answer came.
  void observe(Observer observer) { observer_ = std::move(observer); }

  /// Every call waits for a turn. A caller with many can do so first, without a coroutine each.
  void wait_for_turn(const Call& call, FairQueue::OnTurn on_turn);

  /// The body of a 2xx answer.
  Async<ApiResult<std::string>> send(Call call);
  Async<ApiResult<Json>> send_for_json(Call call);
  /// A 2xx answer whose body is still arriving. Its turn ends with the header.
  Async<ApiResult<std::unique_ptr<net::ResponseStream>>> open(Call call);

  /// Current credentials, for protocols other than plain HTTP.
  Async<ApiResult<Session>> session();
  /// Has the credentials read again, because those of this session were refused.
  void distrust(const Session& refused);

 private:
  Async<FairQueue::Turn> turn_for(const Call* call);
  /// Runs the plugin, if it is due, in the background: what is still valid is used meanwhile.
  void refresh(const Executor& executor);
  void finish_refresh(Result<PluginCredentials> credentials);
  void use_fresh_credentials();
  [[nodiscard]] bool has_valid_credentials() const;
  void reread_files();
  Result<void> apply_credentials();

  Runtime& runtime_;
  AccessOptions options_;
  ClusterAccess access_;
  std::optional<PluginCredentials> from_plugin_;
  Session session_;
  std::optional<Error> refresh_failure_;
  Instant refreshed_at_ = Instant::min();
  Instant refresh_due_ = Instant::min();
  Instant renew_at_ = never;  // Of the plugin's credentials.
  std::optional<TaskGroup> plugin_run_;
  bool refreshing_ = false;
  Condition refreshed_;
  Observer observer_;
  FairQueue prompt_;
  FairQueue bulk_;
  FairQueue reading_;
};

}  // namespace podpool::kube
