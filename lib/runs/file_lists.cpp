#include "runs/file_lists.hpp"

#include <fmt/core.h>
#include <fnmatch.h>
#include <unistd.h>

#include <algorithm>

#include "base/system.hpp"

namespace podpool::runs {
namespace {

/// Without a closing slash.
std::filesystem::path normal_path(const Field& field) {
  const std::string text = field.text();
  if (text.empty() || text.find('\0') != text.npos) field.fail("must be a path");
  const auto path = std::filesystem::path(text).lexically_normal();
  return path.has_filename() ? path : path.parent_path();
}

bool leaves_folder(const std::filesystem::path& path) {
  return path.is_absolute() || *path.begin() == "..";
}

void add_file(const Field& field, InputFile file, std::vector<InputFile>& files) {
  if (access(file.source.c_str(), R_OK) != 0) {
    field.fail(fmt::format("cannot read {}: {}", file.source.string(), last_system_error()));
  }
  if (!is_regular_file(file.source) && !is_directory(file.source)) {
    field.fail(file.source.string() + " is neither a file nor a folder");
  }
  // tar makes the other folders by itself. Told of one, it would replace a link such as /bin.
  if (file.name != "." && (!is_directory(file.source) || is_empty(file.source)))
    files.push_back(std::move(file));
}

void add_tree(const Field& field, std::vector<InputFile>& files) {
  const std::filesystem::path source = field.path();
  const std::filesystem::path given = normal_path(field);
  const std::filesystem::path name = leaves_folder(given) ? given.filename() : given;
  if (name.empty() || name == "..") field.fail("must end in a name");
  add_file(field, {source, name}, files);
  if (!is_directory(source)) return;
  const auto through_links = std::filesystem::directory_options::follow_directory_symlink;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(source, through_links)) {
    add_file(field,
             {entry.path(), (name / entry.path().lexically_relative(source)).lexically_normal()},
             files);
  }
}

}  // namespace

std::vector<InputFile> read_input_files(const Field& field) {
  std::vector<InputFile> files;
  for (const Field& item : field.items()) {
    try {
      add_tree(item, files);
    } catch (const std::filesystem::filesystem_error& error) {
      item.fail(fmt::format("cannot read {}: {}", error.path1().string(), error.code().message()));
    }
  }
  std::ranges::sort(files, {}, &InputFile::name);
  const auto clash = std::ranges::adjacent_find(files, [](const InputFile& a, const InputFile& b) {
    return a.name == b.name && !equivalent(a.source, b.source);
  });
  if (clash != files.end())
    field.fail(fmt::format("two of them would be called {} in the pod", clash->name));
  return files;
}

std::vector<std::string> read_output_patterns(const Field& field, std::span<const InputFile> kept) {
  std::vector<std::string> patterns;
  for (const Field& item : field.items()) {
    const std::filesystem::path pattern = normal_path(item);
    if (leaves_folder(pattern) || pattern == ".")
      item.fail("must be below the pod's working directory");
    for (const InputFile& file : kept) {
      if (fnmatch(pattern.c_str(), file.name.c_str(), FNM_PATHNAME | FNM_LEADING_DIR) == 0 &&
          !is_directory(file.source)) {
        item.fail(fmt::format(
            "matches {} of `files`, and with reusePods outputs are removed after each task",
            file.name));
      }
    }
    patterns.push_back(pattern);
  }
  return patterns;
}

}  // namespace podpool::runs
