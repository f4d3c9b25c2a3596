#pragma once

#include "nn/matrix.h"

// Matrix products on one thread. They allocate nothing, and touch nothing outside their matrices.

namespace nestgrad {

/// C = A B.
void set_product(Matrix c, ConstMatrix a, ConstMatrix b);
/// C += A B.
void add_product(Matrix c, ConstMatrix a, ConstMatrix b);
/// C = A' B.
void set_product_tn(Matrix c, ConstMatrix a, ConstMatrix b);
/// C += A' B.
void add_product_tn(Matrix c, ConstMatrix a, ConstMatrix b);
/// C += A B'.
void add_product_nt(Matrix c, ConstMatrix a, ConstMatrix b);

}  // namespace nestgrad
