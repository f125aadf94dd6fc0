#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

/// What the command line says. Only command_line.cpp knows how it is parsed.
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

struct LogOptions {
  std::string format = "text";
  std::string level = "info";
};

struct GatewayOptions {
  DaemonOptions daemon;
  LogOptions log;
  std::string listen = "127.0.0.1:8000";
  std::string profile = "dask";
  std::string cert_file;
  std::string key_file;
  std::string proxy_address;
  std::string start_timeout = "10m";
  std::string drain_timeout = "10m";
  int max_connections = 10'000;
  int max_owner_connections = 2'500;
};

struct ServeOptions {
  ClusterOptions cluster;
  std::string config;
  std::string listen;
  std::string state_dir;
  LogOptions log;
};

struct CheckOptions {
  ClusterOptions cluster;
  OutputOptions output;
  std::string config;
  std::string listen;
  bool offline = false;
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
  std::string target;  // Not a number, because CLI11 would read 010 as octal.
  bool wait = false;
  std::string timeout = "10m";
};

struct GoalOptions {
  DaemonOptions daemon;
  OutputOptions output;
  std::string pool;
  std::int64_t minimum = 0;
  std::int64_t maximum = -1;  // As the minimum.
};

struct UsageOptions {
  DaemonOptions daemon;
  OutputOptions output;
  std::optional<std::string> since;
  std::optional<std::string> until;
};

struct RetireOptions {
  DaemonOptions daemon;
  OutputOptions output;
  std::string pool;
  std::vector<std::string> workers;
};

struct DrainOptions {
  DaemonOptions daemon;
  OutputOptions output;
  std::string pool;
  std::vector<std::string> workers;
  std::string node;
};

struct LogsOptions {
  DaemonOptions daemon;
  std::string pool;
  std::string worker;  // Empty: all.
  std::int64_t tail = 100;
  bool follow = false;
};

struct ProfilesOptions {
  DaemonOptions daemon;
  OutputOptions output;
};

struct CreateOptions {
  DaemonOptions daemon;
  OutputOptions output;
  std::string pool;
  std::string profile;
  std::vector<std::string> settings;   // Each is KEY=VALUE.
  std::vector<std::string> variables;  // Each is NAME=VALUE, or the name of one of ours.
};

struct DeleteOptions {
  DaemonOptions daemon;
  std::string pool;
  bool wait = true;
};

struct RunOptions {
  ClusterOptions cluster;
  OutputOptions output;
  std::string file;
  std::string output_dir;
  bool resume = false;
};

struct JobSubmitOptions {
  ClusterOptions cluster;
  OutputOptions output;
  std::string file;
  std::string template_name;
  std::optional<std::string> key;
  std::int64_t items = 0;
  bool replace = false;
  bool wait = false;
  bool dry_run = false;
  std::string image;  // From here on, a job without a file.
  std::string engine = "batch";
  std::string cpu;
  std::string memory;
  int gpu = 0;
  std::vector<std::string> command;
};

struct JobListOptions {
  ClusterOptions cluster;
  OutputOptions output;
  bool all = false;
  bool all_namespaces = false;
  std::optional<std::size_t> head;
};

/// Where to look for a job by its name.
struct JobScope {
  ClusterOptions cluster;
  std::string engine;  // Empty: both.
};

struct JobLogsOptions {
  JobScope scope;
  std::string name;
  std::string pod;
  std::string container;
  std::optional<std::int64_t> tail;
  bool follow = false;
};

struct JobDeleteOptions {
  JobScope scope;
  std::vector<std::string> names;
};

/// The subcommands. Each returns the exit status.
int check_config(const CheckOptions& options);
int status(const StatusOptions& options);
int scale(const ScaleOptions& options);
int run_gateway(const GatewayOptions& options);
int goal(const GoalOptions& options);
int retire(const RetireOptions& options);
int drain(const DrainOptions& options);
int logs(const LogsOptions& options);
int list_profiles(const ProfilesOptions& options);
int create_pool(const CreateOptions& options);
int delete_pool(const DeleteOptions& options);
int usage(const UsageOptions& options);
int run(const RunOptions& options);
int job_submit(const JobSubmitOptions& options);
int job_list(const JobListOptions& options);
int job_logs(const JobLogsOptions& options);
int job_delete(const JobDeleteOptions& options);

}  // namespace podpool::cli
