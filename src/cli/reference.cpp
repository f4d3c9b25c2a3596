#include <fmt/core.h>

#include <map>
#include <set>

#include "base/text.h"
#include "cli/commands.h"
#include "config/toml.h"
#include "job/configuration.h"
#include "problems/catalog.h"

namespace nestgrad {
namespace {

/// One row of the reference: a key with one help text, and the problems and solvers that declare
/// it.
struct Entry {
  std::string rule;
  std::set<std::string> defaults;
  std::set<std::string> problems;
  std::set<std::string> solvers;
};

/// The rows by key and help text. A key that has several meanings gets a row for each.
using Entries = std::map<std::pair<std::string, std::string>, Entry>;

/// Collects the declarations of every problem with each of its solvers.
Entries all_entries() {
  Entries entries;
  for (const ProblemDescription& problem : all_problems()) {
    std::vector<std::string> solvers = solvers_for(problem.nesting);
    // The default may be a method of the problem's own, which has keys of its own.
    solvers.emplace_back("auto");
    for (const std::string& solver : solvers) {
      const Configuration configuration({{"problem.kind", problem.name}, {"solver.kind", solver}});
      for (const Options::Declaration& option : configuration.options.declarations()) {
        if (option.help.empty() || (solver == "auto" && is_within(option.key, "solver"))) continue;
        Entry& entry = entries[{option.key, option.help}];
        const bool varies = !entry.problems.empty() && entry.rule != option.rule;
        entry.rule = varies ? "see `nestgrad init`" : option.rule;
        entry.defaults.insert(option.automatic ? "\"auto\""
                                               : to_toml(configuration.resolved(), option.key));
        entry.problems.insert(problem.name);
        entry.solvers.insert(solver);
      }
    }
  }
  return entries;
}

/// Escapes a text for a Markdown table.
std::string table_cell(const std::string& text) {
  std::string cell;
  for (const char letter : text) cell += letter == '|' ? "\\|" : std::string(1, letter);
  return cell;
}

}  // namespace

std::vector<std::string> all_keys() {
  std::set<std::string> keys;
  for (const auto& [key_and_help, entry] : all_entries()) keys.insert(key_and_help.first);
  return {keys.begin(), keys.end()};
}

std::string key_reference() {
  std::string text =
      "# Every key\n\n"
      "`nestgrad keys` prints this page from the program's own declarations. Where a default "
      "varies,\n"
      "`nestgrad init PROBLEM` shows it; `\"auto\"` is chosen from the data.\n";
  std::string section;
  for (const auto& [key_and_help, entry] : all_entries()) {
    const auto& [key, help] = key_and_help;
    if (!is_within(key, section)) {
      section = key.substr(0, key.find('.'));
      text += fmt::format(
          "\n## {}\n\n| Key | Meaning | Values | Default | Only for |\n|---|---|---|---|---|\n",
          section);
    }
    const bool of_solvers = section == "solver";
    const std::set<std::string>& owners = of_solvers ? entry.solvers : entry.problems;
    const bool of_all =
        owners.size() == (of_solvers ? all_solvers().size() : all_problems().size());
    text += fmt::format("| `{}` | {} | {} | {} | {} |\n", key, table_cell(help), entry.rule,
                        entry.defaults.size() == 1 ? '`' + *entry.defaults.begin() + '`' : "varies",
                        of_all ? "" : join({owners.begin(), owners.end()}));
  }
  return text;
}

}  // namespace nestgrad
