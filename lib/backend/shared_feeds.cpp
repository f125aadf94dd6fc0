#include "backend/shared_feeds.hpp"

#include <algorithm>
#include <optional>
#include <unordered_map>

#include "base/invariant.hpp"
#include "pool/pod_marks.hpp"

namespace podpool {
namespace {

// A pool that joins after its pods were listed gets a feed of its own, so that the others need not
// pause for a new list. With more than this many, they do, to bound the connections.
constexpr std::size_t max_latecomers = 8;
// Longer than a watch can lag unnoticed.
constexpr Duration leaver_memory = 5min;

// So that a user who keeps making and losing a pool does not cause a list each time.
constexpr Duration time_open_after_last_pool = 1min;

PodQuery query_of(const PoolSpec& spec) {
  return {spec.namespace_name, spec.selector.text(), container_named(spec.container)};
}

}  // namespace

/// One namespace's feed. It keeps no pods: only which pool each belongs to.
class SharedFeeds::Router final : private PodListener {
 public:
  /// A pool's place.
  class Seat final : public PodFeed {
   public:
    Seat(std::shared_ptr<Router> router, const PoolSpec& its_spec, PodListener& its_listener)
        : spec(its_spec), listener(its_listener), router_(std::move(router)) {
      router_->add(*this);
    }
    Seat(const Seat&) = delete;
    Seat& operator=(const Seat&) = delete;
    ~Seat() override { router_->remove(*this); }

    void on_pool_ended() override { may_leave_pods = false; }

    const PoolSpec& spec;
    PodListener& listener;
    bool may_leave_pods = true;
    std::unique_ptr<PodFeed> own_feed;

   private:
    std::shared_ptr<Router> router_;
  };

  Router(Runtime& runtime, OpenFeed open, std::string namespace_name)
      : runtime_(runtime),
        open_(std::move(open)),
        namespace_(std::move(namespace_name)),
        alarm_(runtime.make_alarm([this] { seat_newcomers(); })) {}

 private:
  enum class Stage : std::uint8_t { opening, listing, listed, watching };
  using Seats = std::map<std::string, Seat*, std::less<>>;
  using PodCounts = std::map<std::string, int>;

  void add(Seat& seat) {
    invariant(!served_.contains(seat.spec.name), "a pool has one feed");
    newcomers_[seat.spec.name] = &seat;
    alarm_->ring_by(runtime_.now());
  }

  void remove(const Seat& seat) {
    for (Seats* seats : {&newcomers_, &latecomers_, &served_}) seats->erase(seat.spec.name);
    if (seat.may_leave_pods) left_at_[seat.spec.name] = runtime_.now();
    close_at_ = runtime_.now() + (seat.may_leave_pods ? 0s : time_open_after_last_pool);
    if (served_.empty() && latecomers_.empty()) alarm_->ring_by(close_at_);
  }

  /// Whether the pool has pods that went by unheard, or may have some that are yet to show.
  [[nodiscard]] bool needs_a_list(const std::string& pool) const {
    return pod_counts_.contains(pool) || left_at_.contains(pool);
  }

  void seat_newcomers() {
    std::erase_if(left_at_,
                  [&](const auto& entry) { return entry.second + leaver_memory < runtime_.now(); });
    if (served_.empty() && latecomers_.empty() && newcomers_.empty()) {
      if (runtime_.now() < close_at_) return alarm_->ring_by(close_at_);
      return close();
    }
    const auto is_late = [&](const auto& entry) { return needs_a_list(entry.first); };
    const auto late = static_cast<std::size_t>(std::ranges::count_if(newcomers_, is_late));
    if (!feed_ || latecomers_.size() + late > max_latecomers) return start_over();

    for (const auto& [pool, seat] : std::exchange(newcomers_, {})) {
      if (needs_a_list(pool)) {
        seat->own_feed = open_(query_of(seat->spec), seat->listener);
        latecomers_[pool] = seat;
      } else {
        served_[pool] = seat;
        catch_up(seat->listener);
      }
    }
  }

  void close() {
    feed_.reset();
    trouble_.reset();
    homes_ = {};
    pod_counts_.clear();
  }

  void start_over() {
    for (const auto& entry : latecomers_) entry.second->own_feed.reset();
    served_.merge(latecomers_);
    served_.merge(newcomers_);
    stage_ = Stage::opening;
    const auto container_of = [this](std::string_view pool) -> std::string_view {
      const auto seat = served_.find(pool);
      return seat == served_.end() ? std::string_view() : seat->second->spec.container;
    };
    feed_.reset();
    feed_ = open_({namespace_, std::string(pool_label), container_of}, *this);
  }

  /// Tells a pool with no pods all that it would have heard so far.
  void catch_up(PodListener& listener) const {
    if (stage_ >= Stage::listing) listener.on_list_started();
    if (stage_ >= Stage::listed) listener.on_list_finished();
    if (stage_ == Stage::watching) listener.on_watch_opened();
    if (trouble_) listener.on_watch_failed(*trouble_);
  }

  [[nodiscard]] PodListener* listener_of(std::string_view pool) const {
    const auto seat = served_.find(pool);
    return seat == served_.end() ? nullptr : &seat->second->listener;
  }

  /// Returns the pool that the pod was in, if it was known.
  std::optional<std::string> forget(const Pod& pod) {
    const auto home = homes_.extract(std::hash<std::string>()(pod.uid));
    if (!home) return std::nullopt;
    std::string pool = home.mapped()->first;
    if (--home.mapped()->second == 0) pod_counts_.erase(home.mapped());
    return pool;
  }

  /// Takes the label off the pod, and returns it.
  std::string remember(Pod& pod) {
    const auto count = pod_counts_.try_emplace(pod.pool).first;
    if (homes_.emplace(std::hash<std::string>()(pod.uid), count).second) ++count->second;
    return std::exchange(pod.pool, {});
  }

  void on_list_started() override {
    stage_ = Stage::listing;
    homes_.clear();
    pod_counts_.clear();
    for (const auto& entry : served_) entry.second->listener.on_list_started();
  }

  void on_list_page(std::vector<Pod> pods) override {
    std::map<std::string, std::vector<Pod>> pages;
    for (Pod& pod : pods) {
      const std::string pool = remember(pod);
      pages[pool].push_back(std::move(pod));
    }
    for (auto& [pool, page] : pages) {
      if (PodListener* listener = listener_of(pool)) listener->on_list_page(std::move(page));
    }
  }

  void on_list_finished() override {
    stage_ = Stage::listed;
    for (const auto& entry : served_) entry.second->listener.on_list_finished();
  }

  void on_pod_changed(Pod pod) override {
    const auto before = forget(pod);
    const std::string pool = remember(pod);
    if (PodListener* bereft = before && before != pool ? listener_of(*before) : nullptr) {
      bereft->on_pod_gone(pod);
    }
    if (PodListener* listener = listener_of(pool)) listener->on_pod_changed(std::move(pod));
  }

  void on_pod_gone(Pod pod) override {
    const std::string pool = forget(pod).value_or(pod.pool);
    if (PodListener* listener = listener_of(pool)) listener->on_pod_gone(std::move(pod));
  }

  void on_watch_opened() override {
    stage_ = Stage::watching;
    trouble_.reset();
    for (const auto& entry : served_) entry.second->listener.on_watch_opened();
  }

  void on_watch_failed(const Trouble& trouble) override {
    trouble_ = trouble;
    for (const auto& entry : served_) entry.second->listener.on_watch_failed(trouble);
  }

  Runtime& runtime_;
  OpenFeed open_;
  std::string namespace_;
  std::unique_ptr<Alarm> alarm_;
  Seats newcomers_;  // No listener may be called within `open`, so they wait for the alarm.
  Seats served_;
  Seats latecomers_;
  std::map<std::string, Instant> left_at_;
  PodCounts pod_counts_;  // By pool, served or not.
  // By the hash of the uid. It shows which pool loses a pod that is relabelled.
  std::unordered_map<std::size_t, PodCounts::iterator> homes_;
  Instant close_at_;
  Stage stage_ = Stage::opening;
  std::optional<Trouble> trouble_;
  std::unique_ptr<PodFeed> feed_;
};

SharedFeeds::SharedFeeds(Runtime& runtime, OpenFeed open)
    : runtime_(runtime), open_(std::move(open)) {}

SharedFeeds::~SharedFeeds() = default;

std::unique_ptr<PodFeed> SharedFeeds::open(const PoolSpec& spec, PodListener& listener) {
  if (spec.selector != default_selector(spec.name)) return open_(query_of(spec), listener);
  std::shared_ptr<Router>& router = routers_[spec.namespace_name];
  if (!router) router = std::make_shared<Router>(runtime_, open_, spec.namespace_name);
  return std::make_unique<Router::Seat>(router, spec, listener);
}

}  // namespace podpool
