#include "kube/kubeconfig.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "crypto/crypto.hpp"
#include "input/document.hpp"
#include "kube/proxy_variables.hpp"

namespace podpool::kube {
namespace {

bool is_set(const Field& field) {
  return field && !field.json().empty() && !(field.json().is_string() && field.text().empty());
}

/// The entry called `name` in the list of `kind`s.
std::optional<Field> find_entry(const std::vector<Document>& documents, const std::string& kind,
                                const std::string& name) {
  for (const Document& document : documents) {
    for (const Field& entry : document.root()[kind + "s"].items()) {
      if (entry["name"].text_or("") == name) return entry[kind];
    }
  }
  return std::nullopt;
}

Field referenced(const std::vector<Document>& documents, const Field& context,
                 const std::string& kind) {
  const auto entry = find_entry(documents, kind, context[kind].text());
  if (!entry) context[kind].fail(fmt::format("there is no {} '{}'", kind, context[kind].text()));
  return *entry;
}

/// PEM from the file that `key` names, or from the base64 in `key`-data.
std::string read_pem(const Field& entry, const std::string& key) {
  const Field file = entry[key];
  const Field data = entry[key + "-data"];
  if (is_set(file) && is_set(data)) data.fail(fmt::format("cannot be combined with {}", key));
  if (is_set(file)) return file.value_of(read_file(file.path()));
  const auto pem = base64_decode(data.text_or(""));
  if (!pem) data.fail("is not valid base64");
  return *pem;
}

net::Endpoint read_cluster(const Field& cluster) {
  cluster.allow_keys({"server", "certificate-authority", "certificate-authority-data",
                      "insecure-skip-tls-verify", "tls-server-name", "proxy-url",
                      "disable-compression", "extensions", "api-version"});
  net::Endpoint endpoint;
  endpoint.url = cluster["server"].value_of(net::Url::parse(cluster["server"].text(), "https"));
  endpoint.tls.ca_pem = read_pem(cluster, "certificate-authority");
  endpoint.tls.server_name = cluster["tls-server-name"].text_or("");
  endpoint.tls.skip_verify = cluster["insecure-skip-tls-verify"].boolean_or(false);
  if (endpoint.tls.skip_verify && !endpoint.tls.ca_pem.empty()) {
    cluster["insecure-skip-tls-verify"].fail("cannot be combined with a certificate authority");
  }
  if (const Field proxy = cluster["proxy-url"]; is_set(proxy)) {
    endpoint.proxy = proxy.value_of(parse_proxy(proxy.text()));
  }
  return endpoint;
}

Json cluster_info(const Field& cluster, const net::Endpoint& endpoint) {
  Json info{{"server", cluster["server"].text()}};
  for (const char* key : {"tls-server-name", "insecure-skip-tls-verify", "proxy-url"}) {
    if (cluster[key]) info[key] = cluster[key].json();
  }
  if (!endpoint.tls.ca_pem.empty()) {
    info["certificate-authority-data"] = base64_encode(endpoint.tls.ca_pem);
  }
  for (const Field& extension : cluster["extensions"].items()) {
    if (extension["name"].text_or("") == "client.authentication.k8s.io/exec") {
      info["config"] = extension["extension"].json();
    }
  }
  return info;
}

ExecPlugin read_plugin(const Field& exec, const Json& cluster, const Environment& environment) {
  exec.allow_keys({"apiVersion", "command", "args", "env", "provideClusterInfo", "installHint",
                   "interactiveMode"});
  if (const Field mode = exec["interactiveMode"];
      is_set(mode) && mode.one_of({"Never", "IfAvailable", "Always"}) == "Always") {
    mode.fail("Always is not supported: podpool gives plugins no terminal");
  }
  ExecPlugin plugin{
      .api_version = exec["apiVersion"].one_of(
          {"client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1"}),
      .argv = exec["args"].texts(),
      .environment = environment,
      .install_hint = exec["installHint"].text_or("")};
  std::string command = exec["command"].text();
  if (command.find('/') != std::string::npos) command = exec["command"].path().string();
  plugin.argv.insert(plugin.argv.begin(), command);
  for (const Field& entry : exec["env"].items()) {
    plugin.environment[entry["name"].text()] = entry["value"].text_or("");
  }
  Json info{{"apiVersion", plugin.api_version}, {"kind", "ExecCredential"}};
  info["spec"]["interactive"] = false;
  if (exec["provideClusterInfo"].boolean_or(false)) info["spec"]["cluster"] = cluster;
  plugin.environment["KUBERNETES_EXEC_INFO"] = to_text(info);
  return plugin;
}

void read_user(const Field& user, const Field& cluster, const Environment& environment,
               ClusterAccess& access) {
  for (const char* key : {"auth-provider", "as", "as-uid", "as-groups", "as-user-extra"}) {
    if (is_set(user[key])) user[key].fail("is not supported");
  }
  user.allow_keys({"client-certificate", "client-certificate-data", "client-key", "client-key-data",
                   "token", "tokenFile", "username", "password", "exec", "extensions",
                   "auth-provider", "as", "as-uid", "as-groups", "as-user-extra"});
  if (!access.endpoint.url.tls) return;  // Credentials never go out in the clear.

  net::TlsClientOptions& tls = access.endpoint.tls;
  tls.cert_pem = read_pem(user, "client-certificate");
  tls.key_pem = read_pem(user, "client-key");
  if (tls.cert_pem.empty() != tls.key_pem.empty()) {
    user.fail("client-certificate and client-key must be given together");
  }
  if (const Field file = user["tokenFile"]; is_set(file)) {
    access.authorization = "Bearer " + file.value_of(read_token_file(file.path()));
  } else if (is_set(user["token"])) {
    access.authorization = "Bearer " + std::string(trim(user["token"].text()));
  } else if (is_set(user["username"])) {
    access.authorization =
        "Basic " + base64_encode(user["username"].text() + ":" + user["password"].text_or(""));
  }
  if (user["exec"] && access.authorization.empty() && tls.cert_pem.empty()) {
    access.plugin = read_plugin(user["exec"], cluster_info(cluster, access.endpoint), environment);
  }
}

}  // namespace

std::optional<std::string> read_bare_namespace(const std::vector<std::filesystem::path>& files) {
  const auto found = read_input([&]() -> std::optional<std::string> {
    std::vector<Document> documents;
    std::string current;
    for (const auto& file : files) {
      const Document& document = documents.emplace_back(Document::load(file));
      if (current.empty()) current = document.root()["current-context"].text_or("");
    }
    if (current.empty()) return "";
    const auto context = find_entry(documents, "context", current);
    if (!context || is_set((*context)["cluster"])) return std::nullopt;
    return is_set((*context)["namespace"]) ? (*context)["namespace"].dns_label() : "";
  });
  return found ? *found : std::nullopt;
}

Result<ClusterAccess> read_kubeconfig(const std::vector<std::filesystem::path>& files,
                                      const AccessOptions& options) {
  return read_input([&] {
    ClusterAccess access{.context = options.context};
    std::vector<Document> documents;
    std::vector<std::string> names;
    for (const auto& file : files) {
      const Document& document = documents.emplace_back(Document::load(file));
      names.push_back(file.string());
      if (access.context.empty()) access.context = document.root()["current-context"].text_or("");
    }
    const auto context = find_entry(documents, "context", access.context);
    if (!context) {
      const std::string cause = access.context.empty()
                                    ? "there is no current-context; choose one with --context"
                                    : fmt::format("there is no context '{}'", access.context);
      throw InputError(fmt::format("{}: {}", fmt::join(names, ", "), cause));
    }
    if (const Field name = (*context)["namespace"]; is_set(name)) {
      access.namespace_name = name.dns_label();
    }
    const Field cluster = referenced(documents, *context, "cluster");
    access.endpoint = read_cluster(cluster);
    if (is_set((*context)["user"])) {
      read_user(referenced(documents, *context, "user"), cluster, options.environment, access);
    }
    return access;
  });
}

}  // namespace podpool::kube
