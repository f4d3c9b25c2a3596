#include "command_line.h"

#include <CLI/CLI.hpp>
#include <array>

#include "core/text.h"
#include "core/toml.h"
#include "job/provenance.h"
#include "nestgrad/core/error.h"

namespace nestgrad {
namespace {

struct Shorthand {
  const char* flag;
  const char* key;
  const char* value_name;
  const char* help;
};

constexpr std::array<Shorthand, 10> kShorthands{{
    {"--train", "data.train", "FILE",
     "The training rows: a table, an array, or a folder of images"},
    {"--validation", "data.validation", "FILE", "The validation rows; for hyperclean, the trusted"},
    {"--test", "data.test", "FILE", "Rows that are only scored"},
    {"--label", "data.label", "COLUMN", "The label's column, by name or number; else the last"},
    {"--group", "data.group", "COLUMN", "The column that names each row's source or task"},
    {"--model", "model.kind", "NAME", "The model; see `nestgrad list`"},
    {"--solver", "solver.kind", "NAME", "The solver; see `nestgrad list`"},
    {"--steps", "run.steps", "N", "The solver's steps"},
    {"--epochs", "run.epochs", "N", "The same in passes over the training rows"},
    {"--seed", "run.seed", "N", "Fixes every random draw"},
}};

/// Gathers the flags that set keys. They are applied in order, so that the last one given wins.
class Overrides {
 public:
  void add_set_flag(CLI::App& command) {
    command.add_option("--set", "Any key; `nestgrad init PROBLEM` shows them all")
        ->type_name("KEY=VALUE")
        ->expected(1)
        ->take_all();
  }

  void add_shorthands(CLI::App& command) {
    for (const Shorthand& shorthand : kShorthands) {
      command.add_option(shorthand.flag, shorthand.help)
          ->type_name(shorthand.value_name)
          ->expected(1)
          ->take_all();
    }
  }

  Settings collect(const CLI::App& command) {
    Settings settings;
    for (const CLI::Option* option : command.parse_order()) {
      const std::string& value = option->results().at(used_[option]++);
      if (option->get_name() == "--set") assign(settings, value);
      for (const Shorthand& shorthand : kShorthands) {
        if (option->get_name() == shorthand.flag) apply(shorthand, value, settings);
      }
    }
    return settings;
  }

 private:
  /// A file or column named 1e3 or true is still a name.
  static void apply(const Shorthand& shorthand, const std::string& value, Settings& settings) {
    if (std::string_view(shorthand.value_name) == "N" || value.starts_with('{')) {
      assign(settings, shorthand.key + ('=' + value));
    } else {
      settings.set(shorthand.key, value);
    }
  }

  std::map<const CLI::Option*, std::size_t> used_;
};

void add_run(CLI::App& run, Request& request, Overrides& overrides) {
  run.add_option("subject", request.subject, "A configuration file, or a problem's name")
      ->type_name("CONFIG.toml|PROBLEM");
  overrides.add_shorthands(run);
  overrides.add_set_flag(run);
  run.add_option("--out", request.out, "The run's directory; else runs/SUBJECT")->type_name("DIR");
  CLI::Option* resume =
      run.add_flag("--resume", request.resume,
                   "Go on from DIR's newest sound checkpoint, or start if it has none");
  run.add_option("--restart", request.restart, "Go on from this checkpoint")
      ->type_name("FILE.h5")
      ->excludes(resume);
  run.footer(
      "Exit status: 0 finished; 2 bad input; 3 diverged; 75 stopped with a checkpoint; 1 other.");
}

}  // namespace

CommandLine parse_command_line(int argc, const char* const* argv) {
  using Command = CommandLine::Command;
  CommandLine line;
  Request& request = line.request;
  Overrides overrides;

  CLI::App app("Bilevel and compositional minimax optimization, on one core or many.", "nestgrad");
  app.set_version_flag("--version", std::string("nestgrad ") + version());
  app.require_subcommand(0, 1);
  app.footer(
      "Example: mpirun -np 4 nestgrad run hyperclean --train noisy.csv --validation trusted.csv");
  std::vector<std::string> names;
  const auto add_command = [&](Command command, const char* name, const char* help) -> CLI::App& {
    names.emplace_back(name);
    return *app.add_subcommand(name, help)->callback([&line, command] { line.command = command; });
  };

  add_run(add_command(Command::kRun, "run", "Solve a problem, or go on from a checkpoint"), request,
          overrides);
  CLI::App& predict =
      add_command(Command::kPredict, "predict", "Score new rows with a run's model");
  predict.add_option("run", request.subject, "A finished run")->type_name("RUN_DIR")->required();
  predict.add_option("data", line.data, "The rows to score")->type_name("FILE")->required();
  predict.add_option("--out", request.out, "Where to write; else standard output")
      ->type_name("FILE.csv");
  predict.add_option("--adapt", line.adapt, "For maml: labelled rows of the tasks to adapt to")
      ->type_name("FILE");
  predict.add_flag("--features", line.features, "Write what the last layer sees, not predictions")
      ->excludes("--adapt");
  overrides.add_set_flag(predict);
  add_command(Command::kInspect, "inspect", "Show a checkpoint's step, settings and integrity")
      .add_option("path", request.subject, "A run, a checkpoint or a result")
      ->type_name("RUN_DIR|FILE.h5")
      ->required();
  add_command(Command::kInit, "init", "Print a commented configuration")
      .add_option("problem", request.subject, "A problem of `nestgrad list`")
      ->required();
  add_command(Command::kList, "list", "List the problems, solvers and models");

  if (argc < 2 || (argv[1][0] != '-' && std::count(names.begin(), names.end(), argv[1]) == 0)) {
    throw InputError((argc < 2 ? "give a command" : quote(argv[1]) + " is not a command") +
                     "; the commands are " + join(names) + " (see --help)");
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForVersion&) {
    return {Command::kPrint, app.version() + '\n'};
  } catch (const CLI::CallForHelp&) {
    return {Command::kPrint, app.help()};
  } catch (const CLI::ParseError& error) {
    throw InputError(std::string(error.what()) + " (see --help)");
  }
  for (const CLI::App* command : app.get_subcommands())
    request.overrides = overrides.collect(*command);
  return line;
}

}  // namespace nestgrad
