#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "base/result.hpp"

namespace podpool {

/// Environment variables as a value, so that code which reads them can be tested.
using Environment = std::map<std::string, std::string, std::less<>>;

Environment process_environment();

/// The variable's value, or `fallback` if it is unset or empty.
std::string variable(const Environment& environment, std::string_view name,
                     std::string_view fallback = {});

/// Reads a file of at most 16 MiB. The error names the file.
Result<std::string> read_file(const std::filesystem::path& path);

/// Without the byte order mark and white space that editors add.
Result<std::string> read_secret_file(const std::filesystem::path& path);
/// The same, for one that must fit in a header.
Result<std::string> read_token_file(const std::filesystem::path& path);

/// Replaces a file so that a crash leaves either the old text or the new.
Result<void> replace_file(const std::filesystem::path& path, std::string_view text);

std::string host_name();

/// The text for the current `errno`.
std::string last_system_error();

}  // namespace podpool
