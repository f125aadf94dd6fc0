#include "base/system.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <memory>

#include "base/text.hpp"

namespace podpool {
namespace {

constexpr std::size_t max_file_bytes = 16U << 20U;

struct CloseFile {
  void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

Error file_error(std::string_view verb, const std::filesystem::path& path) {
  return {fmt::format("cannot {} {}: {}", verb, path.string(), last_system_error())};
}

}  // namespace

Environment process_environment() {
  Environment environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const auto equals = text.find('=');
    if (equals != std::string_view::npos) {
      environment.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
  }
  return environment;
}

std::string variable(const Environment& environment, std::string_view name,
                     std::string_view fallback) {
  const auto found = environment.find(name);
  if (found == environment.end() || found->second.empty()) return std::string(fallback);
  return found->second;
}

Result<std::string> read_file(const std::filesystem::path& path) {
  const File file(std::fopen(path.c_str(), "rbe"));
  if (!file) return file_error("read", path);
  std::string text;
  std::array<char, 16384> chunk{};
  while (std::feof(file.get()) == 0) {
    text.append(chunk.data(), std::fread(chunk.data(), 1, chunk.size(), file.get()));
    if (std::ferror(file.get()) != 0) return file_error("read", path);
    if (text.size() > max_file_bytes) return Error{path.string() + " is larger than 16 MiB"};
  }
  return text;
}

Result<std::string> read_secret_file(const std::filesystem::path& path) {
  const auto text = read_file(path);
  if (!text) return text.error();
  std::string_view secret = *text;
  if (secret.starts_with("\xEF\xBB\xBF")) secret.remove_prefix(3);
  return std::string(trim(secret));
}

Result<std::string> read_token_file(const std::filesystem::path& path) {
  auto token = read_secret_file(path);
  if (!token) return token;
  if (token->empty()) return Error{path.string() + " holds no token"};
  if (!std::ranges::all_of(*token, [](char c) { return c > ' ' && c <= '~'; })) {
    return Error{path.string() + " must hold one token of printable ASCII, without spaces"};
  }
  return token;
}

Result<void> replace_file(const std::filesystem::path& path, std::string_view text) {
  const std::filesystem::path draft = path.string() + ".new";
  const File file(std::fopen(draft.c_str(), "wbe"));
  if (!file || std::fwrite(text.data(), 1, text.size(), file.get()) != text.size() ||
      std::fflush(file.get()) != 0 || ::fsync(fileno(file.get())) != 0) {
    return file_error("write", draft);
  }
  if (std::rename(draft.c_str(), path.c_str()) != 0) return file_error("replace", path);
  const File folder(std::fopen(path.parent_path().c_str(), "re"));
  if (!folder || ::fsync(fileno(folder.get())) != 0) return file_error("sync", path.parent_path());
  return {};
}

std::string host_name() {
  std::array<char, 256> name{};
  if (::gethostname(name.data(), name.size() - 1) != 0) return "localhost";
  return name.data();
}

std::string last_system_error() { return std::generic_category().message(errno); }

}  // namespace podpool
