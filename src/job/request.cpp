#include "job/request.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/files.h"
#include "base/text.h"
#include "base/unicode.h"
#include "config/toml.h"
#include "data/data_options.h"
#include "data/formats/file_bytes.h"
#include "nestgrad/core/error.h"
#include "problems/catalog.h"
#include "solvers/step/cluster_options.h"

namespace nestgrad {
namespace {

/// Returns a module's kind with the file or folder that it names, if any, resolved against `base`.
std::string with_path_from(const Path& base, const std::string& kind) {
  const std::size_t first = kind.find(':') + 1;
  const bool is_function = kind.starts_with("torch:");
  const std::size_t end = is_function ? std::max(kind.rfind(':'), first) : kind.size();
  const Path path = base / kind.substr(first, end - first);
  std::error_code ignored;
  if (end == first ||
      !(is_function ? path.extension() == ".py" : std::filesystem::is_directory(path, ignored)))
    return kind;
  return kind.substr(0, first) + std::filesystem::weakly_canonical(path).string() +
         kind.substr(end);
}

void resolve_path(const Path& base, Value& value) {
  if (value.text.empty()) return;
  const Path path = base / (value.text == "-" ? "/dev/stdin" : value.text);
  // A path with ".." is not normalized, since the component before it may be a symbolic link.
  const bool has_dot_dot = std::find(path.begin(), path.end(), "..") != path.end();
  value.text = (has_dot_dot ? path : path.lexically_normal()).string();
}

/// Returns the settings with each relative path of data or of a model resolved against `base`.
Settings with_paths_from(const Path& base, const Settings& settings) {
  Settings resolved = settings;
  for (const auto& [key, setting] : settings.entries()) {
    if ((key == "model.kind" || key == "data.encoder") &&
        setting.value.text.find(':') != std::string::npos) {
      resolved.replace_value(key, with_path_from(base, setting.value.text));
    }
    if (!is_path_key(key)) continue;
    Value value = setting.value;
    resolve_path(base, value);
    for (Value& item : value.list) resolve_path(base, item);
    resolved.replace_value(key, value);
  }
  return resolved;
}

/// Rewrites the shorthand run.epochs = N as run.steps = "N epochs".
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

/// Returns whether the command's argument is a configuration file, and not a problem's name.
bool names_a_file(const std::string& subject) {
  for (const ProblemDescription& problem : all_problems()) {
    if (problem.name == subject) return false;
  }
  return subject.find_first_of("./") != std::string::npos || file_exists(subject);
}

/// Returns the name of the solver that is given, or else of the problem's default solver. Returns
/// "" if neither a solver nor a problem is named.
std::string solver_in(const Settings& given, const ProblemDescription* user_problem) {
  const Setting *solver = given.find("solver.kind"), *problem = given.find("problem.kind");
  if (solver != nullptr && !solver->value.is_auto()) return solver->value.text;
  if (problem == nullptr) return {};
  const ProblemDescription& description =
      user_problem != nullptr ? *user_problem : find_problem(problem->value.text);
  solver = description.defaults.find("solver.kind");
  return solver != nullptr ? solver->value.text : solvers_for(description.nesting).front();
}

}  // namespace

Settings for_solver(const Settings& settings, const std::string& name) {
  std::vector<std::string> names;
  for (const SolverInfo& solver : all_solvers()) names.push_back(solver.name);
  Settings shared = settings, specific;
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
      specific.set("solver" + key.substr(("solvers." + name).size()), setting.value,
                   setting.origin);
  }
  shared.erase("solvers");
  shared.overlay(specific);
  return shared;
}

bool takes_file_for_each_group(const Settings& given) {
  const Setting *problem = given.find("problem.kind"), *group = given.find("data.group");
  if (group != nullptr && group->value != Value("")) return false;
  // A run that resumes names no problem, and its data is compared with the checkpoint's.
  return problem == nullptr ||
         find_problem(problem->value.text).make_config()->needs().training_groups;
}

Settings given_settings(const Request& request) {
  const ProblemDescription* user_problem = request.hooks.problem;
  Settings settings;
  if (user_problem != nullptr ? !request.subject.empty() : names_a_file(request.subject)) {
    const std::string& file = request.subject;
    settings = with_paths_from(
        std::filesystem::absolute(file).parent_path(),
        with_epochs_as_steps(parse_toml(decode_text(read_bytes(file), file), file)));
  } else if (!request.subject.empty()) {
    settings.set("problem.kind", request.subject);
  }
  if (user_problem != nullptr) settings.choose("problem.kind", user_problem->name);
  const Settings overrides =
      with_paths_from(std::filesystem::current_path(), with_epochs_as_steps(request.overrides));
  Settings both = settings;
  both.overlay(overrides);
  if (request.with_last_train && !takes_file_for_each_group(both)) {
    return given_settings({.subject = request.subject,
                           .overrides = *request.with_last_train,
                           .hooks = request.hooks});
  }
  if (std::ranges::none_of(both.entries(),
                           [](auto& entry) { return is_within(entry.first, "solvers"); }))
    return both;
  // The file and the overrides are resolved separately, so that solver.KEY on the command line
  // takes precedence over solvers.NAME.KEY in the file.
  const std::string solver = solver_in(both, user_problem);
  settings = for_solver(settings, solver);
  settings.overlay(for_solver(overrides, solver));
  return settings;
}

double startup_timeout(const Request& request) {
  try {
    Options options(request.overrides);
    return read_options<ClusterOptions>(options).timeout;
  } catch (const Error&) {
    return Watchdog::kDefaultTimeout;
  }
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
