#include "backend/local/state_file.hpp"

#include <nlohmann/json.hpp>

#include "base/json.hpp"
#include "base/system.hpp"
#include "base/text.hpp"

namespace podpool {
namespace {

// No file of a caller's can have this name.
constexpr const char* variables_file = ".variables.json";

/// The ledger says what was being done, and to which file.
Trouble disk_trouble(const Error& error) {
  return {Reason::held, error.message.substr(error.message.rfind(": ") + 2)};
}

StateStore::Loaded load_file(const std::filesystem::path& path) {
  std::error_code error;
  if (!std::filesystem::exists(path, error) && !error) return std::optional<StoredState>();
  const auto text = read_file(path);
  if (!text) return disk_trouble(text.error());
  return std::optional(StoredState{*text, std::to_string(stable_hash(*text))});
}

WriteResult store_file(const std::filesystem::path& path, const StoredState& state) {
  const auto present = load_file(path);
  if (!present) return {.outcome = WriteOutcome::refused, .trouble = present.error()};
  if (present->value_or(StoredState()).version != state.version) {
    return {.outcome = WriteOutcome::conflict};
  }
  std::error_code ignored;  // It may have been removed. The write tells if it is still missing.
  std::filesystem::create_directories(path.parent_path(), ignored);
  const auto replaced = replace_file(path, state.text);
  if (replaced) return {.id = std::to_string(stable_hash(state.text))};
  return {.outcome = WriteOutcome::uncertain, .trouble = disk_trouble(replaced.error())};
}

WriteResult outcome_of(const std::error_code& error) {
  if (!error) return {};
  return {.outcome = WriteOutcome::refused, .trouble = {Reason::held, error.message()}};
}

using States = Result<std::map<std::string, std::string>, Trouble>;

States read_folder(const std::filesystem::path& folder) {
  std::map<std::string, std::string> states;
  try {
    for (const auto& entry : std::filesystem::directory_iterator(folder)) {
      if (entry.path().extension() != ".json") continue;
      if (auto text = read_file(entry.path())) states[entry.path().stem()] = std::move(*text);
    }
  } catch (const std::filesystem::filesystem_error& error) {
    return Trouble{Reason::held, error.what()};
  }
  return states;
}

}  // namespace

std::filesystem::path state_file_of(const std::filesystem::path& state_dir, std::string_view pool) {
  return state_dir / (std::string(pool) + ".json");
}

std::filesystem::path secrets_folder_of(const std::filesystem::path& state_file) {
  return std::filesystem::absolute(state_file).replace_extension(".secrets");
}

Result<Environment> read_stored_variables(const std::filesystem::path& secrets_folder) {
  const auto text = read_file(secrets_folder / variables_file);
  if (!text) return text.error();
  const auto json = parse_json(*text);
  if (!json || !json->is_object()) return Error{"the pool's stored variables are damaged"};
  Environment variables;
  for (const auto& [name, value] : json->items()) variables[name] = text_at(value, "");
  return variables;
}

WriteResult store_private_files(const std::filesystem::path& folder,
                                const std::map<std::string, std::string>& files) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (!error) std::filesystem::permissions(folder, std::filesystem::perms::owner_all, error);
  if (error) return outcome_of(error);
  for (const auto& [name, text] : files) {
    if (const auto written = replace_file(folder / name, text); !written) {
      return {.outcome = WriteOutcome::refused, .trouble = {Reason::held, written.error().message}};
    }
  }
  return {};
}

WriteResult erase_folder(const std::filesystem::path& folder) {
  std::error_code error;
  std::filesystem::remove_all(folder, error);
  return outcome_of(error);
}

void StateFile::load(std::function<void(Loaded)> done) {
  files_.run<Loaded>([path = path_] { return load_file(path); }, std::move(done));
}

void StateFile::store(StoredState state, Permit /*permit*/, OnWritten done) {
  files_.run<WriteResult>(
      [path = path_, state = std::move(state)] { return store_file(path, state); },
      std::move(done));
}

void StateFile::store_secrets(const Secrets& secrets, Permit /*permit*/, OnWritten done) {
  auto files = secrets.files;
  if (!secrets.variables.empty()) files[variables_file] = to_text(Json(secrets.variables));
  files_.run<WriteResult>(
      [folder = secrets_folder_of(path_), files] { return store_private_files(folder, files); },
      std::move(done));
}

void StateFile::erase_secrets(Permit /*permit*/, OnWritten done) {
  files_.run<WriteResult>([folder = secrets_folder_of(path_)] { return erase_folder(folder); },
                          std::move(done));
}

/// The folder's lock keeps other writers away, so the version cannot have changed.
void StateFile::erase(const std::string& /*version*/, Permit /*permit*/, OnWritten done) {
  const auto work = [path = path_] {
    std::error_code error;
    std::filesystem::remove(path, error);
    return outcome_of(error);
  };
  files_.run<WriteResult>(work, std::move(done));
}

void StateFolder::list(const std::string& /*namespace_name*/, const std::string& /*installation*/,
                       OnState on_state, std::function<void(std::optional<Trouble>)> done) {
  files_.run<States>(
      [path = path_] { return read_folder(path); },
      [on_state = std::move(on_state), done = std::move(done)](const States& states) {
        if (!states) return done(states.error());
        for (const auto& [pool, text] : *states) on_state(pool, text);
        done(std::nullopt);
      });
}

}  // namespace podpool
