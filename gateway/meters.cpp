#include "gateway/meters.hpp"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include "base/log.hpp"
#include "base/text.hpp"

namespace podpool::gateway {

struct Meters::Families {
  prometheus::Family<prometheus::Counter>& counter(const char* name, const char* help) {
    return prometheus::BuildCounter().Name(name).Help(help).Register(registry);
  }

  prometheus::Registry registry;
  prometheus::Gauge& open = prometheus::BuildGauge()
                                .Name("podpool_gateway_connections")
                                .Help("Open connections to schedulers and their dashboards.")
                                .Register(registry)
                                .Add({});
  prometheus::Family<prometheus::Counter>& requests =
      counter("podpool_gateway_requests_total", "HTTP requests, by kind and status.");
  prometheus::Family<prometheus::Counter>& refusals =
      counter("podpool_gateway_refusals_total", "Connections and requests refused, by reason.");
  prometheus::Family<prometheus::Counter>& bytes =
      counter("podpool_gateway_bytes_total", "Bytes of Dask's own connections, by direction.");
  prometheus::Counter& from_clients = bytes.Add({{"direction", "from_client"}});
  prometheus::Counter& to_clients = bytes.Add({{"direction", "to_client"}});
};

Meters::Meters() : families_(std::make_unique<Families>()) {}
Meters::~Meters() = default;

void Meters::on_request(std::string_view kind, int status) {
  // A dashboard chooses its own status.
  const std::string code = std::to_string(std::min(status / 100, 5)) + "xx";
  families_->requests.Add({{"kind", std::string(kind)}, {"code", code}}).Increment();
}

void Meters::on_refused(std::string_view reason, std::string_view peer, std::string_view detail) {
  constexpr std::size_t max_detail_bytes = 300;
  families_->refusals.Add({{"reason", std::string(reason)}}).Increment();
  log::warn("refused",
            {{"reason", reason}, {"peer", peer}, {"detail", shorten(detail, max_detail_bytes)}});
}

void Meters::on_bytes(net::TlsRouter::Direction direction, std::size_t count) {
  const bool is_from_client = direction == net::TlsRouter::Direction::from_client;
  (is_from_client ? families_->from_clients : families_->to_clients)
      .Increment(static_cast<double>(count));
}

std::string Meters::render(int open_connections) {
  families_->open.Set(open_connections);
  return prometheus::TextSerializer().Serialize(families_->registry.Collect());
}

}  // namespace podpool::gateway
