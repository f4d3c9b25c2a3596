#include "cli/command_line.h"

#include <CLI/CLI.hpp>
#include <array>

#include "base/files.h"
#include "base/text.h"
#include "config/toml.h"
#include "job/configuration.h"
#include "job/provenance.h"
#include "nestgrad/core/error.h"
#include "problems/catalog.h"

namespace nestgrad {
namespace {

/// A flag that is short for `--set KEY=VALUE`.
struct Shorthand {
  const char* flag;
  const char* key;
  const char* value_name;
  const char* help;
};

/// The value name of a flag that takes several paths, and gathers those of all its uses.
constexpr const char* kFiles = "FILES";

constexpr std::array<Shorthand, 15> kShorthands{{
    {"--train", "data.train", kFiles,
     "The training rows: tables, arrays or folders of images; for mixture, one for each source"},
    {"--validation", "data.validation", "FILE", "The validation rows; for hyperclean, the trusted"},
    {"--reviewed", "data.reviewed", kFiles,
     "For hyperclean: filled-in review files, whose rows become trusted"},
    {"--test", "data.test", "FILE", "Rows that are only scored"},
    {"--label", "data.label", "COLUMN", "The label's column, by name or number; else the last"},
    {"--group", "data.group", "COLUMN", "The column that names each row's source or task"},
    {"--id", "data.id", "COLUMN", "The column that is copied into every list of rows"},
    {"--holdout-by", "data.holdout_by", "COLUMN",
     "Rows with the same value are never split between training and scoring"},
    {"--time", "data.time", "COLUMN",
     "The column by which the latest rows are held out; for portfolio, the dates"},
    {"--encoder", "data.encoder", "NAME",
     "Turns text or images into features: auto, none, hf:NAME or timm:NAME"},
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
    command.add_option("--set", "Any key; the command `init` shows them all")
        ->type_name("KEY=VALUE")
        ->expected(1)
        ->take_all();
  }

  void add_shorthands(CLI::App& command, bool reads_files) {
    for (const Shorthand& shorthand : kShorthands) {
      if (!reads_files && (is_within(shorthand.key, "data") || is_within(shorthand.key, "model")))
        continue;
      add_shorthand(command, shorthand.flag);
    }
  }

  static void add_shorthand(CLI::App& command, std::string_view flag) {
    const Shorthand& shorthand = *std::ranges::find(kShorthands, flag, &Shorthand::flag);
    command.add_option(shorthand.flag, shorthand.help)
        ->type_name(shorthand.value_name)
        ->expected(1)
        ->allow_extra_args(std::string_view(shorthand.value_name) == kFiles)
        ->take_all();
  }

  /// With `only_last_train`, an earlier value of --train is replaced by a later one.
  Settings collect(const CLI::App& command, const std::string& subject_in_files,
                   bool only_last_train = false) const {
    Settings settings;
    std::map<const CLI::Option*, std::size_t> used;
    for (const CLI::Option* option : command.parse_order()) {
      const std::string& value = option->results().at(used[option]++);
      if (option->get_name() == "--set") assign(settings, value);
      for (const Shorthand& shorthand : kShorthands) {
        if (option->get_name() != shorthand.flag) continue;
        std::vector<std::string> files = option->results();
        if (!subject_in_files.empty()) std::erase(files, subject_in_files);
        const bool is_one_train =
            option->get_name() == "--train" && (only_last_train || files.size() == 1);
        const bool takes_files = std::string_view(shorthand.value_name) == kFiles;
        if (takes_files && !is_one_train) {
          settings.set(shorthand.key, std::vector<Value>(files.begin(), files.end()));
        } else if (!takes_files || subject_in_files.empty() || value != subject_in_files) {
          apply(shorthand, value, settings);
        }
      }
    }
    return settings;
  }

 private:
  /// Only a number or an inline table is parsed as TOML. Any other value is taken as text, so that
  /// a file or a column may be named 1e3 or true.
  static void apply(const Shorthand& shorthand, const std::string& value, Settings& settings) {
    if (std::string_view(shorthand.value_name) == "N" || value.starts_with('{')) {
      assign(settings, shorthand.key + ('=' + value));
    } else {
      settings.set(shorthand.key, value);
    }
  }
};

/// Adds the argument and the flags that give a run's settings.
void add_settings(CLI::App& command, Request& request, Overrides& overrides) {
  const bool built_in = request.hooks.problem == nullptr;
  command
      .add_option("subject", request.subject,
                  built_in ? "A configuration file, or a problem's name" : "A configuration file")
      ->type_name(built_in ? "CONFIG.toml|PROBLEM" : "CONFIG.toml");
  overrides.add_shorthands(command, built_in);
  overrides.add_set_flag(command);
}

void add_run(CLI::App& run, Request& request, Overrides& overrides) {
  add_settings(run, request, overrides);
  run.add_option("--out", request.out, "The run's directory; else runs/SUBJECT")->type_name("DIR");
  CLI::Option* resume =
      run.add_flag("--resume", request.resume,
                   "Go on from DIR's newest sound checkpoint, or start if it has none");
  run.add_option("--restart", request.restart, "Go on from this checkpoint")
      ->type_name("FILE.h5")
      ->excludes(resume);
  run.add_flag("--verbose", request.verbose, "Also print the solver's diagnostics and the times");
  run.footer(run.get_footer() +
             "\n\nExit status: 0 finished; 2 bad input; 3 diverged; 75 stopped with a checkpoint; "
             "1 other.");
}

void add_tune(CLI::App& tune, CommandLine& line, Overrides& overrides) {
  add_settings(tune, line.request, overrides);
  tune.add_option("--candidates", line.candidates, "How many settings to try besides the defaults")
      ->type_name("N")
      ->capture_default_str()
      ->check(CLI::Range(1, 1024).description(""));
  tune.add_option("--out", line.request.out, "Where best.toml goes; else runs/SUBJECT-tune")
      ->type_name("DIR");
  tune.add_flag("--resume", line.request.resume, "Keep the trials that DIR has finished");
  tune.footer(tune.get_footer() +
              "\n\nA key that --set gives stays fixed. The test file is never read.");
}

void add_compare(CLI::App& compare, CommandLine& line, Overrides& overrides) {
  CompareOptions& options = line.compare;
  add_settings(compare, line.request, overrides);
  compare.add_option("--solvers", options.solvers, "Those to compare; else all that fit")
      ->type_name("A,B,C")
      ->delimiter(',')
      ->allow_extra_args(false);
  compare.add_option("--seeds", options.seeds, "Runs of each solver, from --seed on")
      ->type_name("N")
      ->capture_default_str()
      ->check(CLI::Range(1, 1000).description(""));
  compare
      .add_option("--candidates", options.candidates,
                  "Settings to try for each, besides its defaults; 0 for no tuning")
      ->type_name("N")
      ->capture_default_str()
      ->check(CLI::Range(0, 1024).description(""));
  compare
      .add_option("--equal", options.equal,
                  "What each run gets as much of as the first solver needs for --steps")
      ->type_name("oracle_calls|samples|steps")
      ->capture_default_str()
      ->check(CLI::IsMember({"oracle_calls", "samples", "steps"}).description(""));
  compare
      .add_option("--out", line.request.out,
                  "Where the tables and the page go; else runs/SUBJECT-compare")
      ->type_name("DIR");
  compare.add_flag("--resume", line.request.resume,
                   "Keep the trials that DIR has; solvers and seeds may be added");
  compare.footer(compare.get_footer() +
                 "\n\nA key that --set gives stays fixed. solvers.NAME.KEY is solver.KEY for one "
                 "solver alone.");
}

void add_predict(CLI::App& predict, CommandLine& line, Overrides& overrides) {
  predict.add_option("run", line.request.subject, "A finished run")
      ->type_name("RUN_DIR")
      ->required();
  predict.add_option("data", line.data, "The rows to score")->type_name("FILE")->required();
  predict.add_option("--out", line.request.out, "Where to write; else standard output")
      ->type_name("FILE.csv");
  predict.add_option("--adapt", line.adapt, "For maml: labelled rows of the tasks to adapt to")
      ->type_name("FILE");
  predict.add_flag("--features", line.features, "Write what the last layer sees, not predictions")
      ->excludes("--adapt");
  predict
      .add_option("--reasons", line.reasons,
                  "Add the N columns that most favour each prediction; else 3")
      ->type_name("[N]")
      ->expected(0, 1)
      ->default_str("3")
      ->check(CLI::Range(1, 100).description(""))
      ->excludes("--features");
  Overrides::add_shorthand(predict, "--id");
  overrides.add_set_flag(predict);
}

using Command = CommandLine::Command;
/// Registers a subcommand, and returns it so that its flags can be added.
using AddCommand = std::function<CLI::App&(Command, const char* name, const char* help,
                                           const std::vector<std::string>& examples)>;

/// Adds `report` and `inspect`, which only read the files of runs.
void add_file_commands(const AddCommand& add, CommandLine& line) {
  Request& request = line.request;
  CLI::App& report = add(Command::kReport, "report", "Write one HTML page on one or more runs",
                         {"nestgrad report run1", "nestgrad report study/seed-* --out study.html"});
  report.add_option("runs", line.runs, "Their directories")->type_name("RUN_DIR")->required();
  report
      .add_option("--out", request.out,
                  "Where to write; else report.html, in a lone run's directory or here")
      ->type_name("FILE.html");
  add(Command::kInspect, "inspect", "Show a checkpoint's step, settings and integrity",
      {"nestgrad inspect run1", "nestgrad inspect run1/checkpoint.previous.h5"})
      .add_option("path", request.subject, "A run, a checkpoint or a result")
      ->type_name("RUN_DIR|FILE.h5")
      ->required();
}

/// Adds the commands of the nestgrad program.
void add_builtin_commands(const AddCommand& add, CommandLine& line, Overrides& overrides) {
  Request& request = line.request;
  add_run(add(Command::kRun, "run", "Solve a problem, or go on from a checkpoint",
              {"nestgrad run hyperclean --train noisy.csv --validation trusted.csv --label class",
               "mpirun -np 4 nestgrad run my.toml --set solver.batch=1024 --out run1",
               "nestgrad run --resume --out run1 --steps 10000"}),
          request, overrides);
  add_settings(
      add(Command::kCheck, "check", "Show how the data is understood, and what a run would take",
          {"nestgrad check auc --train train.csv --test test.csv",
           "mpirun -np 4 nestgrad check my.toml"}),
      request, overrides);
  add_tune(
      add(Command::kTune, "tune", "Search for better step sizes and penalties, on held-out rows",
          {"nestgrad tune auc --train train.csv --out search && nestgrad run search/best.toml",
           "mpirun -np 8 nestgrad tune my.toml --candidates 64 --resume"}),
      line, overrides);
  add_compare(
      add(Command::kCompare, "compare", "Tune several solvers alike, and run each on several seeds",
          {"nestgrad compare hyperclean --train noisy.csv --solvers fdehbo,soba,stocbio --seeds 5",
           "mpirun -np 8 nestgrad compare my.toml --set solvers.stocbio.inner_steps=50 --resume"}),
      line, overrides);
  add_predict(add(Command::kPredict, "predict", "Score new rows with a run's model",
                  {"nestgrad predict run1 new.csv --out scores.csv",
                   "nestgrad predict run1 photos --features"}),
              line, overrides);
  CLI::App& onnx = add(Command::kExport, "export", "Write a run's model and preprocessing as ONNX",
                       {"nestgrad export run1 --out model.onnx"});
  onnx.add_option("run", request.subject, "A finished run")->type_name("RUN_DIR")->required();
  onnx.add_option("--out", request.out, "Where to write")->type_name("FILE.onnx")->required();
  add_file_commands(add, line);
  add(Command::kInit, "init", "Print a commented configuration", {"nestgrad init auc > my.toml"})
      .add_option("problem", request.subject, "A problem of `nestgrad list`")
      ->required();
  add(Command::kList, "list", "List the problems, solvers and models", {"nestgrad list"});
  add(Command::kKeys, "keys", "Print the reference of every key",
      {"nestgrad keys | grep solver.batch"});
  add(Command::kCompletion, "completion", "Print a script that completes commands in bash",
      {"source <(nestgrad completion)"});
}

/// Adds the commands of a program that has a user's problem. They have their own help and examples,
/// since the usual ones name built-in problems.
void add_user_problem_commands(const AddCommand& add, CommandLine& line, Overrides& overrides) {
  Request& request = line.request;
  const std::string& program = request.hooks.command;
  add_run(add(Command::kRun, "run", "Solve the problem, or go on from a checkpoint; the default",
              {program + " --steps 5000 --out run1",
               "mpirun -np 4 " + program + " --out run1 --resume"}),
          request, overrides);
  add_settings(add(Command::kCheck, "check",
                   "Compare the gradients with finite differences, and time a few steps",
                   {program + " check"}),
               request, overrides);
  add_tune(add(Command::kTune, "tune", "Search for the step sizes that lower the metric named loss",
               {program + " tune --out search"}),
           line, overrides);
  add_compare(
      add(Command::kCompare, "compare", "Tune several solvers alike, and run each on several seeds",
          {program + " compare --seeds 5 --out rivals"}),
      line, overrides);
  add_file_commands(add, line);
  add(Command::kInit, "init", "Print a commented configuration", {program + " init > my.toml"});
}

/// Sets a request's overrides. Since --train takes several files, it also takes a problem or a
/// configuration that follows them, which is the subject if there is no other.
void read_overrides(const CLI::App& command, const std::vector<std::string>& words,
                    const Overrides& overrides, Request& request) {
  const CLI::Option* train = command.get_option_no_throw("--train");
  std::vector<std::string> files = train != nullptr ? train->results() : std::vector<std::string>();
  std::string subject;
  for (std::size_t k = 1; k < files.size() && request.subject.empty(); ++k) {
    if (files[k].ends_with(".toml") ||
        std::ranges::count(all_problems(), files[k], &ProblemDescription::name) > 0)
      request.subject = subject = files[k];
  }
  request.overrides = overrides.collect(command, subject);
  const Index uses = std::ranges::count_if(words, [](const std::string& word) {
    return word == "--train" || word.starts_with("--train=");
  });
  if (uses > 1 && uses == std::ssize(files) - (subject.empty() ? 0 : 1))
    request.with_last_train = overrides.collect(command, subject, true);
}

/// Returns the first of runs/NAME, runs/NAME-2 and so on that does not exist. A user's program that
/// is started without arguments writes there, so that it can be started that way again.
std::string vacant_directory(const Request& request) {
  const std::string first = directory_of(request);
  std::string path = first;
  for (int number = 2; file_exists(path); ++number) path = first + '-' + std::to_string(number);
  return path;
}

}  // namespace

CommandLine parse_command_line(int argc, const char* const* argv, const EmbeddingHooks& hooks) {
  CommandLine line;
  Request& request = line.request;
  request.hooks = hooks;
  Overrides overrides;

  const ProblemDescription* user_problem = hooks.problem;
  CLI::App app(user_problem != nullptr
                   ? user_problem->name + ": " + user_problem->summary
                   : "Bilevel and compositional minimax optimization, on one core or many.",
               hooks.command);
  app.set_version_flag("--version", std::string("nestgrad ") + version());
  app.require_subcommand(0, 1);
  app.footer((user_problem != nullptr
                  ? "`"
                  : "Start with:\n  nestgrad check auc --train data.csv\n  nestgrad run "
                    "auc --train data.csv --out run1\n`") +
             hooks.command + " COMMAND --help` has each command's flags and examples.");
  std::vector<std::string> names;
  const auto add = [&](Command command, const char* name, const char* help,
                       const std::vector<std::string>& examples) -> CLI::App& {
    names.emplace_back(name);
    return *app.add_subcommand(name, help)
                ->footer("Examples:\n  " + join(examples, "\n  "))
                ->callback([&line, command] { line.command = command; });
  };
  (user_problem != nullptr ? add_user_problem_commands : add_builtin_commands)(add, line,
                                                                               overrides);
  for (const std::string& name : names) {
    for (const CLI::Option* option : app.get_subcommand(name)->get_options()) {
      for (const std::string& flag : option->get_lnames())
        line.flags_by_command[name].push_back("--" + flag);
    }
  }

  std::vector<std::string> words(argv + std::min(argc, 1), argv + argc);
  const auto is_known = [&](const std::string& word) {
    return std::ranges::count(names, word) > 0;
  };
  if (user_problem != nullptr && (words.empty() || (!is_known(words[0]) && words[0] != "--help" &&
                                                    words[0] != "-h" && words[0] != "--version"))) {
    words.insert(words.begin(), "run");
  }
  if (words.empty() || (!words[0].starts_with('-') && !is_known(words[0]))) {
    throw InputError((words.empty() ? "give a command" : quote(words[0]) + " is not a command") +
                     "; the commands are " + join(names) + " (see --help)");
  }
  try {
    app.parse(std::vector(words.rbegin(), words.rend()));
  } catch (const CLI::CallForVersion&) {
    return {Command::kPrint, app.version() + '\n'};
  } catch (const CLI::CallForHelp&) {
    return {Command::kPrint, app.help()};
  } catch (const CLI::ExtrasError& error) {
    const bool names_files = std::ranges::any_of(app.remaining(true), file_exists);
    throw InputError(
        std::string(error.what()) +
        (names_files ? "; put a pattern of files in quotes, as in 'part-*.csv'" : " (see --help)"));
  } catch (const CLI::ParseError& error) {
    throw InputError(std::string(error.what()) + " (see --help)");
  }
  for (const CLI::App* command : app.get_subcommands())
    read_overrides(*command, words, overrides, request);
  if (user_problem == nullptr) return line;
  // A misspelt key among the program's own defaults is reported here.
  const Configuration plain({{"problem.kind", user_problem->name}}, user_problem);
  plain.options.refuse_unknown_keys(user_problem->defaults);
  if (argc < 2) request.out = vacant_directory(request);
  return line;
}

}  // namespace nestgrad
