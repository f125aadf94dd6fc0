#pragma once

#include <cstdint>
#include <string>
#include <vector>

/// What the command line says. Only main.cpp knows how it is parsed.
namespace podpool::cli {

inline constexpr int exit_done = 0;
inline constexpr int exit_failed = 1;
inline constexpr int exit_usage = 2;

struct ClusterOptions {
  std::string kubeconfig;
  std::string context;
  std::string namespace_name;
};

/// How to reach a running daemon.
struct DaemonOptions {
  std::string server;
  std::string token_file;
  std::string ca_file;
};

struct OutputOptions {
  std::string format = "table";

  [[nodiscard]] bool json() const { return format == "json"; }
};

struct ServeOptions {
  ClusterOptions cluster;
  std::string config;
  std::string listen;
  std::string state_dir;
  std::string log_format = "text";
  std::string log_level = "info";
};

struct StatusOptions {
  DaemonOptions daemon;
  OutputOptions output;
  std::string pool;
  bool watch = false;
};

struct ScaleOptions {
  DaemonOptions daemon;
  OutputOptions output;
  std::string pool;
  std::int64_t target = 0;
  bool wait = false;
  std::string timeout = "10m";
};

struct RetireOptions {
  DaemonOptions daemon;
  OutputOptions output;
  std::string pool;
  std::vector<std::string> workers;
};

/// The subcommands. Each returns the exit status.
int serve(const ServeOptions& options);
int status(const StatusOptions& options);
int scale(const ScaleOptions& options);
int retire(const RetireOptions& options);

}  // namespace podpool::cli
