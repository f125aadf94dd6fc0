#include "runs/end_mark.hpp"

#include <fmt/core.h>

#include <utility>

#include "base/text.hpp"

namespace podpool::runs {
namespace {

constexpr char record_separator = '\036';
constexpr std::size_t code_digits = 3;

// It outlasts the command's `kill 0`. Its own remarks, such as "Killed", are not output.
// A mark that could not be written is never answered, so the shell does not wait then.
constexpr std::string_view marking_script = R"(podpool_id=$1; export PODPOOL_TASK="$2"; shift 2
trap : HUP INT QUIT TERM USR1 USR2
exec 3>&2 2>/dev/null; (exec "$0" -c "$@" 2>&3 3>&-{}); set -- $?
trap '' HUP INT QUIT TERM USR1 USR2
printf '\036%s%03d' "$podpool_id" $1 && printf '\036%s%03d' "$podpool_id" $1 >&3{}; exit $1)";

}  // namespace

std::vector<std::string> marked_command(const std::string& shell, const std::string& id,
                                        const ShellScript& script, InputIsFor input) {
  const std::string marking =
      input == InputIsFor::shell
          ? fmt::format(marking_script, " </dev/null", " && read -r podpool_id")
          : fmt::format(marking_script, "", "");
  std::vector<std::string> words{shell, "-c", marking, shell, id, script.task, script.text, shell};
  words.insert(words.end(), script.arguments.begin(), script.arguments.end());
  return words;
}

EndMark::EndMark(std::string_view id) : start_(record_separator + std::string(id)) {}

std::string EndMark::feed(std::string_view chunk) {
  std::string text = std::exchange(held_, "").append(chunk);
  if (exit_code_) return text;
  std::size_t at = text.find(start_);
  if (at != text.npos && text.size() - at >= start_.size() + code_digits) {
    exit_code_ = parse_integer<int>(std::string_view(text).substr(at + start_.size(), code_digits));
    return exit_code_ ? text.erase(at, start_.size() + code_digits) : text;
  }
  if (at == text.npos) {
    at = text.rfind(record_separator);
    if (at == text.npos || !start_.starts_with(std::string_view(text).substr(at))) return text;
  }
  held_ = text.substr(at);
  return text.erase(at);
}

}  // namespace podpool::runs
