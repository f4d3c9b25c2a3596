#include <fmt/core.h>

#include "base/text.h"
#include "cli/commands.h"
#include "nn/registry.h"
#include "problems/catalog.h"

namespace nestgrad {
namespace {

template <class Infos>
std::string names_of(const Infos& infos) {
  std::string names;
  for (const auto& info : infos) names += (names.empty() ? "" : " ") + info.name;
  return names;
}

}  // namespace

std::string completion_script(const CommandLine& line) {
  std::string commands, flag_cases;
  for (const auto& [command, flags] : line.flags_by_command) {
    commands += command + ' ';
    flag_cases += fmt::format("      {}) words='{}' ;;\n", command, join(flags, " "));
  }
  return fmt::format(
      R"sh(# Completion for nestgrad in bash, or in zsh after `autoload bashcompinit && bashcompinit`.
_nestgrad() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} before=${{COMP_WORDS[COMP_CWORD - 1]}} words='' files=''
  if ((COMP_CWORD == 1)); then
    words='{0}--help --version'
  elif [[ $word == -* ]]; then
    case ${{COMP_WORDS[1]}} in
{1}    esac
  else
    case $before in
      run | check | tune | compare) words='{2}' files=yes ;;
      init) words='{2}' ;;
      --solver | --solvers) words='{3}' ;;
      --model) words='{4}' ;;
      --set) words='{5}=' && compopt -o nospace 2>/dev/null ;;
    esac
  fi
  [[ -z $files ]] || compopt -o filenames 2>/dev/null
  local IFS=$'\n'
  # shellcheck disable=SC2207 # One name on each line.
  COMPREPLY=($(IFS=' ' compgen -W "$words" -- "$word") $([[ -z $files ]] || compgen -f -- "$word"))
}}
complete -o default -F _nestgrad nestgrad
)sh",
      commands, flag_cases, names_of(all_problems()), names_of(all_solvers()),
      names_of(all_models()), join(all_keys(), "= "));
}

}  // namespace nestgrad
