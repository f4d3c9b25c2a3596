#pragma once

#include <string>
#include <vector>

#include "core/settings.h"

namespace nestgrad {

/// What `nestgrad run` was asked to do.
struct Request {
  /// A configuration file or a problem's name; may be empty on a restart.
  std::string subject;
  /// They take the place of the file's. Paths are relative to the working directory.
  Settings overrides = {};
  std::string out = {};
  bool resume = false;
  std::string restart = {};
};

/// The settings that the user gave, from the file and the overrides, with absolute paths.
Settings given_settings(const Request& request);

/// `out`; or else the directory of the checkpoint to restart from; or else runs/SUBJECT.
std::string directory_of(const Request& request);

}  // namespace nestgrad
