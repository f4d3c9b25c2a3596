#pragma once

#include <functional>
#include <string>

namespace nestgrad {

/// Receives a notice: something that the user should know, but that is not an error.
using Notify = std::function<void(const std::string& notice)>;

/// The Notify for work whose notices have been given already, or concern nobody.
inline void ignore_notice(const std::string& /*notice*/) {}

}  // namespace nestgrad
