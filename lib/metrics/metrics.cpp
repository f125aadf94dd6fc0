#include "metrics/metrics.hpp"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <functional>
#include <map>

#include "base/version.hpp"
#include "metrics/process_usage.hpp"
#include "pool/status.hpp"

namespace podpool {

using prometheus::Counter;
using prometheus::Family;
using prometheus::Gauge;
using prometheus::Histogram;
using Buckets = Histogram::BucketBoundaries;

struct Metrics::Families {
  Family<Gauge>& gauge(const char* name, const char* help) {
    return prometheus::BuildGauge().Name(name).Help(help).Register(registry);
  }
  Family<Counter>& counter(const char* name, const char* help) {
    return prometheus::BuildCounter().Name(name).Help(help).Register(registry);
  }
  Family<Histogram>& histogram(const char* name, const char* help) {
    return prometheus::BuildHistogram().Name(name).Help(help).Register(registry);
  }

  /// Finding a series by its labels allocates, so the hot paths remember theirs.
  struct Requests {
    const char* label;
    Family<Counter>& totals;
    Family<Histogram>& times;
    std::map<std::string, std::map<int, std::pair<Counter*, Histogram*>>, std::less<>> known;

    void record(std::string_view kind, int code, Duration took) {
      auto by_code = known.find(kind);
      if (by_code == known.end()) by_code = known.try_emplace(std::string(kind)).first;
      auto& [total, time] = by_code->second[code];
      if (total == nullptr) {
        total = &totals.Add({{label, by_code->first}, {"code", std::to_string(code)}});
        time = &times.Add({{label, by_code->first}},
                          Buckets{0.001, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10});
      }
      total->Increment();
      time->Observe(to_seconds(took));
    }
  };

  prometheus::Registry registry;
  Family<Gauge>& workers = gauge("podpool_workers", "Workers by state.");
  Family<Gauge>& target = gauge("podpool_target_workers", "The number of workers wanted.");
  Family<Gauge>& max = gauge("podpool_max_workers", "The pool's configured maximum.");
  Family<Gauge>& busy = gauge("podpool_busy_workers", "Live workers that a shrink may not take.");
  Family<Gauge>& shortfall =
      gauge("podpool_shortfall_workers", "Workers wanted but not running, by reason.");
  Family<Gauge>& held = gauge("podpool_pool_held", "1 while the pool cannot be acted on.");
  Family<Gauge>& watch_age =
      gauge("podpool_watch_age_seconds", "Time since the pool's watch last gave a sign of life.");
  Family<Counter>& created = counter("podpool_workers_created_total", "Pods created.");
  Family<Counter>& deleted = counter("podpool_workers_deleted_total", "Pods deleted, by reason.");
  Family<Counter>& failed = counter("podpool_workers_failed_total", "Workers that failed.");
  Family<Counter>& watch_restarts =
      counter("podpool_watch_restarts_total", "Times that the pool's watch was opened again.");
  Family<Histogram>& startup =
      histogram("podpool_worker_startup_seconds", "Time from a pod's creation until it runs.");
  Histogram& pass = histogram("podpool_pass_duration_seconds", "Time to plan and start a pass.")
                        .Add({}, Buckets{0.00001, 0.0001, 0.001, 0.01, 0.1, 1});
  Requests kube{
      "verb",
      counter("podpool_kube_requests_total", "Kubernetes API requests; code 0 is no answer."),
      histogram("podpool_kube_request_duration_seconds",
                "Time until Kubernetes starts to answer.")};
  Requests http{"route", counter("podpool_http_requests_total", "Requests to podpool's API."),
                histogram("podpool_http_request_duration_seconds", "Time to answer a request.")};
  Family<Counter>& reloads = counter("podpool_config_reloads_total", "Reloads, by result.");
  Counter& reloads_accepted = reloads.Add({{"result", "accepted"}});
  Counter& reloads_rejected = reloads.Add({{"result", "rejected"}});
  Gauge& reload_ok =
      gauge("podpool_config_last_reload_successful", "0 while a rejected reload stands.").Add({});
  Gauge& leader = gauge("podpool_leader", "1 if this replica is the leader.").Add({});
  Family<Gauge>& build = gauge("podpool_build_info", "Always 1; the label has the version.");
  Counter& cpu = counter("process_cpu_seconds_total", "CPU time used.").Add({});
  Gauge& memory = gauge("process_resident_memory_bytes", "Resident memory.").Add({});
  Gauge& files = gauge("process_open_fds", "Open file descriptors.").Add({});
  Gauge& start_time = gauge("process_start_time_seconds", "Start time, as Unix time.").Add({});
};

namespace {

class PoolSeries final : public PoolMetrics {
 public:
  PoolSeries(Metrics::Families& families, std::string name)
      : all_(families), name_(std::move(name)) {
    for (const auto reason : reason_names)
      shortfall_.push_back(&add(all_.shortfall, "reason", reason));
    for (const auto reason : delete_reason_names) {
      deleted_.push_back(&add(all_.deleted, "reason", reason));
    }
  }
  PoolSeries(const PoolSeries&) = delete;
  PoolSeries& operator=(const PoolSeries&) = delete;
  ~PoolSeries() override {
    for (const auto& remove : removals_) remove();
  }

  void on_created() override { created_.Increment(); }
  void on_deleted(DeleteReason reason) override {
    deleted_.at(static_cast<std::size_t>(reason))->Increment();
  }
  void on_failed() override { failed_.Increment(); }
  void on_started(Duration startup_time) override { startup_.Observe(to_seconds(startup_time)); }
  void on_watch_restarted() override { watch_restarts_.Increment(); }
  void on_pass(Duration took) override { all_.pass.Observe(to_seconds(took)); }

  void sample(const PoolStatus& status, int max, Duration watch_age) override {
    pending_.Set(status.counts.pending);
    running_.Set(status.counts.running);
    terminating_.Set(status.counts.terminating);
    busy_.Set(status.counts.busy);
    target_.Set(status.target);
    max_.Set(max);
    held_.Set(status.held ? 1 : 0);
    watch_age_.Set(to_seconds(watch_age));
    for (Gauge* gauge : shortfall_) gauge->Set(0);
    for (const Shortfall& entry : status.shortfall) {
      shortfall_.at(static_cast<std::size_t>(entry.reason))->Set(entry.workers);
    }
  }

 private:
  template <class Series>
  Series& own(Family<Series>& family, Series& series) {
    removals_.emplace_back([&family, &series] { family.Remove(&series); });
    return series;
  }

  template <class Series>
  Series& add(Family<Series>& family, const char* label = nullptr, std::string_view value = {}) {
    std::map<std::string, std::string> labels{{"pool", name_}};
    if (label != nullptr) labels[label] = value;
    return own(family, family.Add(labels));
  }

  Metrics::Families& all_;
  std::string name_;
  std::vector<std::function<void()>> removals_;
  std::vector<Gauge*> shortfall_;
  std::vector<Counter*> deleted_;
  Gauge& pending_ = add(all_.workers, "state", "pending");
  Gauge& running_ = add(all_.workers, "state", "running");
  Gauge& terminating_ = add(all_.workers, "state", "terminating");
  Gauge& target_ = add(all_.target);
  Gauge& max_ = add(all_.max);
  Gauge& busy_ = add(all_.busy);
  Gauge& held_ = add(all_.held);
  Gauge& watch_age_ = add(all_.watch_age);
  Counter& created_ = add(all_.created);
  Counter& failed_ = add(all_.failed);
  Counter& watch_restarts_ = add(all_.watch_restarts);
  Histogram& startup_ = own(
      all_.startup,
      all_.startup.Add({{"pool", name_}}, Buckets{0.5, 1, 2, 5, 10, 20, 30, 60, 120, 300, 600}));
};

}  // namespace

Metrics::Metrics() : families_(std::make_unique<Families>()) {
  families_->build.Add({{"version", std::string(version())}}).Set(1);
  families_->reload_ok.Set(1);
  families_->start_time.SetToCurrentTime();
}

Metrics::~Metrics() = default;

std::unique_ptr<PoolMetrics> Metrics::add_pool(const std::string& name) {
  return std::make_unique<PoolSeries>(*families_, name);
}

void Metrics::on_kube_request(std::string_view verb, int code, Duration took) {
  families_->kube.record(verb, code, took);
}

void Metrics::on_http_request(std::string_view route, int code, Duration took) {
  families_->http.record(route, code, took);
}

void Metrics::on_reload(bool accepted) {
  (accepted ? families_->reloads_accepted : families_->reloads_rejected).Increment();
  families_->reload_ok.Set(accepted ? 1 : 0);
}

void Metrics::set_leader(bool leading) { families_->leader.Set(leading ? 1 : 0); }

std::string Metrics::render() {
  const ProcessUsage usage = ProcessUsage::measure();
  families_->cpu.Increment(usage.cpu_seconds - families_->cpu.Value());
  families_->memory.Set(usage.resident_bytes);
  families_->files.Set(usage.open_files);
  return prometheus::TextSerializer().Serialize(families_->registry.Collect());
}

}  // namespace podpool
