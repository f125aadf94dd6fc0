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
        finished->ended.notify_all();
      });
    });
    return lookup = std::make_shared<Lookup>();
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
};

}  // namespace

Async<Result<Addresses>> look_up_name(std::string host, Instant deadline) {
  const Executor loop = co_await asio::this_coro::executor;
  auto& context = asio::query(loop, asio::execution::context_as<asio::execution_context&>);
  const auto lookup = asio::use_service<NameLookups>(context).join(host, loop);
  co_await lookup->ended.wait_until(deadline);
  co_return lookup->found.value_or(Error{"the name lookup timed out"});
}

}  // namespace podpool::net
