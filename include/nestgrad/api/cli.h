#pragma once

namespace nestgrad {

/// Does what the `nestgrad` command does with these arguments, and returns its exit status. The
/// built-in problems can then train any model that the program has registered.
///
/// Call it once, on every rank, as the last thing that `main` does. It starts and ends MPI, keeps
/// the signals that stop a run until the process exits, prints any error itself and throws nothing.
int run_cli(int argc, const char* const* argv);

}  // namespace nestgrad
