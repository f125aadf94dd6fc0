#include "net/own_address.hpp"

#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>

#include <array>
#include <memory>

namespace podpool::net {

std::string own_address(bool allow_ipv6) {
  ifaddrs* first = nullptr;
  if (::getifaddrs(&first) != 0) first = nullptr;
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, ::freeifaddrs);
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    if (entry->ifa_addr == nullptr || (entry->ifa_flags & (IFF_UP | IFF_LOOPBACK)) != IFF_UP)
      continue;
    const bool v6 = entry->ifa_addr->sa_family == AF_INET6;
    if (v6 ? !allow_ipv6 : entry->ifa_addr->sa_family != AF_INET) continue;
    std::array<char, NI_MAXHOST> host{};
    const socklen_t size = v6 ? sizeof(sockaddr_in6) : sizeof(sockaddr_in);
    if (::getnameinfo(entry->ifa_addr, size, host.data(), host.size(), nullptr, 0,
                      NI_NUMERICHOST) == 0 &&
        !std::string_view(host.data()).starts_with("fe80:")) {
      return host.data();
    }
  }
  return "127.0.0.1";
}

}  // namespace podpool::net
