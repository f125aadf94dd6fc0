#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// An exec ends only when no process holds its output open, and a child in the background may do
/// that for ever. So a shell around the command marks both streams once the command has ended.
namespace podpool::runs {

struct ShellScript {
  std::string text;
  std::vector<std::string> arguments;
  std::string task;  // Its PODPOOL_TASK.
};

/// Kubernetes drops output that is still on its way when a command ends. So where the script does
/// not use the input, the shell waits there for this, which says that both marks have arrived.
inline constexpr std::string_view marks_arrived = "\n";
enum class InputIsFor : std::uint8_t { script, shell };

/// What to exec. `id` must not occur in the script's output.
std::vector<std::string> marked_command(const std::string& shell, const std::string& id,
                                        const ShellScript& script, InputIsFor input);

/// Takes the mark out of one stream.
class EndMark {
 public:
  explicit EndMark(std::string_view id);

  /// The output that is certainly not a part of the mark.
  std::string feed(std::string_view chunk);
  /// What was held back, for when the stream has ended.
  [[nodiscard]] const std::string& rest() const { return held_; }
  /// Set once the mark has come.
  [[nodiscard]] std::optional<int> exit_code() const { return exit_code_; }

 private:
  std::string start_;
  std::string held_;
  std::optional<int> exit_code_;
};

}  // namespace podpool::runs
