#include "net/message.hpp"

#include <ostream>  // Before Beast: its status.hpp forgets this header.
//
#include <boost/beast/core/string.hpp>
#include <boost/beast/http/status.hpp>

namespace podpool::net {

std::string_view Headers::get(std::string_view name) const {
  for (const auto& [key, value] : entries_) {
    if (boost::beast::iequals(key, name)) return value;
  }
  return {};
}

void Headers::write_to(std::string& out) const {
  for (const auto& [name, value] : entries_) {
    out.append(name).append(": ");
    for (const char c : value) out += static_cast<unsigned char>(c) < ' ' ? ' ' : c;
    out += "\r\n";
  }
}

std::string_view status_phrase(int status) {
  namespace http = boost::beast::http;
  return http::obsolete_reason(http::int_to_status(static_cast<unsigned>(status)));
}

}  // namespace podpool::net
