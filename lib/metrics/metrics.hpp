#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/time.hpp"
#include "pool/reasons.hpp"

namespace podpool {

struct PoolStatus;

/// The series of one pool. They leave the registry with this object.
class PoolMetrics {
 public:
  virtual ~PoolMetrics() = default;

  virtual void on_created() = 0;
  virtual void on_deleted(DeleteReason reason) = 0;
  virtual void on_failed() = 0;
  virtual void on_started(Duration startup_time) = 0;
  virtual void on_watch_restarted() = 0;
  virtual void on_pass(Duration took) = 0;

  /// Gauges are set when scraped, not on every change.
  virtual void sample(const PoolStatus& status, int max, Duration watch_age) = 0;
};

/// Every metric that the daemon has. No label takes unbounded values.
class Metrics {
 public:
  Metrics();
  ~Metrics();

  std::unique_ptr<PoolMetrics> add_pool(const std::string& name);

  void on_kube_request(std::string_view verb, int code, Duration took);
  /// `route` is a pattern from the route table, never a caller's path.
  void on_http_request(std::string_view route, int code, Duration took);
  void on_reload(bool accepted);
  void set_leader(bool leading);

  /// In the Prometheus text format.
  [[nodiscard]] std::string render();

  struct Families;

 private:
  std::unique_ptr<Families> families_;
};

}  // namespace podpool
