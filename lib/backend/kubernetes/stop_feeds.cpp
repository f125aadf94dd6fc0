#include "backend/kubernetes/stop_feeds.hpp"

#include <list>
#include <nlohmann/json.hpp>

#include "base/log.hpp"
#include "kube/calls.hpp"
#include "kube/list_watch.hpp"

namespace podpool {
namespace {

// Pools that start together share one list.
constexpr Duration list_delay = 500ms;

std::optional<StopNotice> notice_in(const Json& event) {
  constexpr std::string_view prefix = "spec.containers{";
  const std::string path = text_at(event, "/involvedObject/fieldPath");
  const auto time = parse_timestamp(text_at(event, "/lastTimestamp"));
  if (!path.starts_with(prefix) || !time) return std::nullopt;
  return StopNotice{text_at(event, "/involvedObject/name"), text_at(event, "/involvedObject/uid"),
                    path.substr(prefix.size(), path.size() - prefix.size() - 1), *time};
}

}  // namespace

class StopFeeds::Watch final : private kube::ListWatch::Reader {
 public:
  /// The watch lives as long as any does.
  class Subscription final : public StopFeed {
   public:
    Subscription(std::shared_ptr<Watch> watch, const Listener& listener)
        : watch_(std::move(watch)),
          entry_(watch_->listeners_.insert(watch_->listeners_.end(), listener)) {}
    Subscription(const Subscription&) = delete;
    Subscription& operator=(const Subscription&) = delete;
    ~Subscription() override { watch_->listeners_.erase(entry_); }

   private:
    std::shared_ptr<Watch> watch_;
    std::list<Listener>::iterator entry_;
  };

  Watch(kube::Cluster cluster, std::string namespace_name)
      : cluster_(std::move(cluster)),
        namespace_(std::move(namespace_name)),
        alarm_(cluster_.runtime->make_alarm([this] { start(); })) {
    list_soon();
  }

  void list_soon() { alarm_->ring_by(cluster_.runtime->now() + list_delay); }

 private:
  void start() {
    std::string collection = kube::events.path(namespace_);
    net::add_query(collection, "fieldSelector", "reason=Killing,involvedObject.kind=Pod");
    watch_.emplace(cluster_, std::move(collection), static_cast<Reader&>(*this));
  }

  void tell(const Json& event) const {
    const auto notice = notice_in(event);
    if (!notice) return;
    for (const StopFeed::Listener& listener : listeners_) listener(*notice);
  }

  void on_list_started() override {}
  void on_list_finished() override {}
  void on_watch_opened() override { last_failure_.clear(); }

  kube::ApiResult<kube::ListWatch::Page> read_page(std::string_view json) override {
    const auto parsed = parse_json(json);
    if (!parsed) return kube::ApiError{.message = parsed.error().message};
    const Json& list = *parsed;
    kube::ListWatch::Page page{text_at(list, "/metadata/resourceVersion"),
                               text_at(list, "/metadata/continue")};
    if (page.version.empty()) return kube::ApiError{.message = "the answer is not a list"};
    for (const Json& event : value_at(list, "/items")) tell(event);
    return page;
  }

  kube::ApiResult<std::string> read_event(std::string_view json) override {
    const auto parsed = parse_json(json);
    if (!parsed) return kube::ApiError{.message = parsed.error().message};
    const Json& change = *parsed;
    const Json& event = value_at(change, "/object");
    const std::string type = text_at(change, "/type");
    std::string version = text_at(event, "/metadata/resourceVersion");
    if (type == "ERROR" || version.empty()) return kube::ApiError::from_status(event);
    if (type == "ADDED" || type == "MODIFIED") tell(event);
    return version;
  }

  void on_failed(const kube::ApiError& error) override {
    if (std::exchange(last_failure_, error.message) == error.message) return;
    log::warn("cannot watch Events, so a node's shutdown is not noticed",
              {{"namespace", namespace_}, {"error", error.message}});
  }

  kube::Cluster cluster_;
  std::string namespace_;
  std::string last_failure_;
  std::list<StopFeed::Listener> listeners_;
  std::unique_ptr<Alarm> alarm_;
  std::optional<kube::ListWatch> watch_;
};

std::unique_ptr<StopFeed> StopFeeds::open(const std::string& namespace_name, bool with_past,
                                          const StopFeed::Listener& listener) {
  std::weak_ptr<Watch>& known = watches_[namespace_name];
  auto watch = known.lock();
  if (!watch) known = watch = std::make_shared<Watch>(cluster_, namespace_name);
  if (with_past) watch->list_soon();
  return std::make_unique<Watch::Subscription>(std::move(watch), listener);
}

}  // namespace podpool
