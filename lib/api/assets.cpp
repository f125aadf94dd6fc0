#include "api/assets.hpp"

#include "api/responses.hpp"
#include "base/version.hpp"

namespace podpool::api {
namespace {

// Trusted types make the browser refuse any text that a script tries to insert as markup.
constexpr std::string_view content_policy =
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'";

constexpr const char* page =
#include "embedded/status.html.inc"
    ;
// One module, in one request. status.js comes last, because it never returns.
constexpr const char* script =
#include "embedded/status-chart.js.inc"
#include "embedded/status-elements.js.inc"
#include "embedded/status-log.js.inc"
#include "embedded/status-pool.js.inc"
#include "embedded/status-requests.js.inc"
#include "embedded/status-rows.js.inc"
#include "embedded/status-usage.js.inc"
#include "embedded/status-words.js.inc"
#include "embedded/status.js.inc"
    ;
constexpr const char* style =
#include "embedded/status.css.inc"
    ;
constexpr const char* openapi =
#include "embedded/openapi.json.inc"
    ;

/// Done here and not by the build, so that a new version recompiles base/version.cpp alone.
std::string with_version(std::string text) {
  constexpr std::string_view blank = "@PROJECT_VERSION@";
  if (const auto at = text.find(blank); at != std::string::npos) {
    text.replace(at, blank.size(), version());
  }
  return text;
}

net::Response asset(const char* text, std::string_view content_type) {
  net::Response response = text_response(with_version(text), content_type);
  response.headers.add("Content-Security-Policy", content_policy);
  response.headers.add("Cache-Control", "no-cache");
  return response;
}

}  // namespace

Async<net::Response> get_page(Call /*call*/) { co_return asset(page, "text/html; charset=utf-8"); }

Async<net::Response> get_page_script(Call /*call*/) {
  co_return asset(script, "text/javascript; charset=utf-8");
}

Async<net::Response> get_page_style(Call /*call*/) {
  co_return asset(style, "text/css; charset=utf-8");
}

Async<net::Response> get_openapi(Call /*call*/) { co_return asset(openapi, "application/json"); }

}  // namespace podpool::api
