#include <string>

#include "nestgrad/api/cli.h"

int main(int argc, char** argv) {
  // Messages and help name the program as the manual does, by whatever path it was started.
  std::string name = "nestgrad";
  if (argc > 0) argv[0] = name.data();
  return nestgrad::run_cli(argc, argv);
}
