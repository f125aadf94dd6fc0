#include "net/name_lookup.hpp"

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>
#include <map>
#include <optional>

namespace podpool::net {
namespace {

/// Asio's own resolver has one thread, on which a name that is slow would hold up all others.
/// Here callers share the lookup of a name, so each slow name takes one of several threads.
class NameLookups final : public asio::execution_context::service {
 public:
  using key_type = NameLookups;
  struct Lookup {
    std::optional<Result<Addresses>> found;
    Condition ended;
  };

  static inline asio::execution_context::id id;

  explicit NameLookups(asio::execution_context& context) : service(context) {}

  std::shared_ptr<Lookup> join(const std::string& host, const Executor& loop) {
    auto& lookup = running_[host];
    if (lookup) return lookup;
    asio::post(threads_, [this, host, loop] {
      asio::post(loop, [this, host, found = resolve(host)] {
        const auto finished = running_.extract(host).mapped();
        finished->found = found;
        if (found) last_found_[host] = *found;
        finished->ended.notify_all();
      });
    });
    return lookup = std::make_shared<Lookup>();
  }

  [[nodiscard]] std::optional<Addresses> last_found(const std::string& host) const {
    const auto entry = last_found_.find(host);
    return entry == last_found_.end() ? std::nullopt : std::optional(entry->second);
  }

 private:
  static constexpr std::size_t thread_count = 8;

  Result<Addresses> resolve(const std::string& host) {
    boost::system::error_code error;
    Addresses addresses;
    asio::ip::tcp::resolver resolver(threads_);
    for (const auto& entry : resolver.resolve(host, "0", resolver.numeric_service, error))
      addresses.push_back(entry.endpoint().address());
    if (error) return Error{error.message()};
    return addresses;
  }

  void shutdown() override {
    threads_.stop();
    threads_.join();
    running_.clear();
  }

  asio::thread_pool threads_{thread_count};
  std::map<std::string, std::shared_ptr<Lookup>> running_;
  std::map<std::string, Addresses> last_found_;  // Only the operator chooses names.
};

}  // namespace

Async<Result<Addresses>> look_up_name(std::string host, Instant deadline) {
  const Executor loop = co_await asio::this_coro::executor;
  auto& context = asio::query(loop, asio::execution::context_as<asio::execution_context&>);
  auto& lookups = asio::use_service<NameLookups>(context);
  const auto lookup = lookups.join(host, loop);
  // Every thread may be held up, and a name that has worked most likely still leads there.
  const auto before = lookups.last_found(host);
  if (before) deadline = std::min(deadline, real_now() + 500ms);
  co_await lookup->ended.wait_until(deadline);
  if (lookup->found) co_return *lookup->found;
  if (before) co_return *before;
  co_return Error{"the name lookup timed out"};
}

}  // namespace podpool::net
