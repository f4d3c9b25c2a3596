#pragma once

#include "bridge.h"

namespace nestgrad::python {

/// Lets the engine use PyTorch modules, and the rows that they read themselves. `dispatcher` is
/// called as a Bridge's target is, and must live as long as the process; see _models.py.
void install_modules(py::handle dispatcher);

}  // namespace nestgrad::python
