#pragma once

#include "nn/matrix.h"

// Matrix products on one thread: oneDNN's where every side is wide, and our own where one is thin.

namespace nestgrad {

/// C += A B.
void add_product(Matrix c, ConstMatrix a, ConstMatrix b);
/// C += A' B.
void add_product_tn(Matrix c, ConstMatrix a, ConstMatrix b);
/// C += A B'.
void add_product_nt(Matrix c, ConstMatrix a, ConstMatrix b);

}  // namespace nestgrad
