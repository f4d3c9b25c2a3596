#include "job/request.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/files.h"
#include "base/text.h"
#include "config/toml.h"
#include "data/data_options.h"
#include "data/formats/file_bytes.h"
#include "nestgrad/core/error.h"
#include "problems/catalog.h"

namespace nestgrad {
namespace {

Settings with_paths_from(const Path& base, const Settings& settings) {
  Settings anchored = settings;
  for (const auto& [key, setting] : settings.entries()) {
    if (!is_path_key(key) || setting.value.text.empty()) continue;
    const Path path = base / setting.value.text;
    // ".." is left alone, since what it follows may be a link.
    const bool climbs = std::find(path.begin(), path.end(), "..") != path.end();
    anchored.replace_value(key, (climbs ? path : path.lexically_normal()).string());
  }
  return anchored;
}

/// run.epochs = N is short for run.steps = "N epochs".
Settings with_epochs_as_steps(Settings settings) {
  const Setting* epochs = settings.find("run.epochs");
  if (epochs == nullptr) return settings;
  if (settings.find("run.steps") != nullptr || !(epochs->value.real > 0)) {
    throw InputError((epochs->origin.empty() ? "" : epochs->origin + ": ") +
                     "run.epochs must be a number > 0, and takes the place of run.steps");
  }
  settings.set("run.steps", to_toml(epochs->value) + " epochs", epochs->origin);
  settings.erase("run.epochs");
  return settings;
}

bool names_a_file(const std::string& subject) {
  for (const ProblemDescription& problem : all_problems()) {
    if (problem.name == subject) return false;
  }
  return subject.find_first_of("./") != std::string::npos || file_exists(subject);
}

/// Empty if not even the problem is named.
std::string solver_in(const Settings& given, const ProblemDescription* own) {
  const Setting *solver = given.find("solver.kind"), *problem = given.find("problem.kind");
  if (solver != nullptr && !solver->value.is_auto()) return solver->value.text;
  if (problem == nullptr) return {};
  const ProblemDescription& description = own != nullptr ? *own : find_problem(problem->value.text);
  solver = description.defaults.find("solver.kind");
  return solver != nullptr ? solver->value.text : solvers_for(description.nesting).front();
}

}  // namespace

Settings for_solver(const Settings& settings, const std::string& name) {
  std::vector<std::string> names;
  for (const SolverInfo& solver : all_solvers()) names.push_back(solver.name);
  Settings shared = settings, own;
  for (const auto& [key, setting] : settings.entries()) {
    if (!is_within(key, "solvers")) continue;
    const auto is_in = [&key = key](const std::string& one) {
      return key.starts_with("solvers." + one + '.');
    };
    if (std::ranges::none_of(names, is_in)) {
      throw InputError(fmt::format("{}{} is no solvers.NAME.KEY; the solvers are {}",
                                   setting.origin.empty() ? "" : setting.origin + ": ", quote(key),
                                   join(names)));
    }
    if (is_in(name))
      own.set("solver" + key.substr(("solvers." + name).size()), setting.value, setting.origin);
  }
  shared.erase("solvers");
  shared.overlay(own);
  return shared;
}

Settings given_settings(const Request& request) {
  const ProblemDescription* own = request.hooks.problem;
  Settings settings;
  if (own != nullptr ? !request.subject.empty() : names_a_file(request.subject)) {
    const std::string& file = request.subject;
    settings = with_paths_from(
        std::filesystem::absolute(file).parent_path(),
        with_epochs_as_steps(parse_toml(decode_text(read_bytes(file), file), file)));
  } else if (!request.subject.empty()) {
    settings.set("problem.kind", request.subject);
  }
  if (own != nullptr) settings.choose("problem.kind", own->name);
  const Settings overrides =
      with_paths_from(std::filesystem::current_path(), with_epochs_as_steps(request.overrides));
  Settings both = settings;
  both.overlay(overrides);
  if (std::ranges::none_of(both.entries(),
                           [](auto& entry) { return is_within(entry.first, "solvers"); }))
    return both;
  const std::string solver = solver_in(both, own);
  settings = for_solver(settings, solver);
  settings.overlay(for_solver(overrides, solver));
  return settings;
}

std::string directory_of(const Request& request) {
  if (!request.out.empty()) return request.out;
  const bool unnamed = request.subject.empty() && request.hooks.problem != nullptr;
  if (request.restart.empty())
    return "runs" / (unnamed ? Path(request.hooks.problem->name) : Path(request.subject).stem());
  const Path parent = Path(request.restart).parent_path();
  return parent.empty() ? "." : parent;
}

}  // namespace nestgrad
