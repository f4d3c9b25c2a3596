#pragma once

#include "nestgrad/nn/matrix.h"

// Single-threaded matrix products. They allocate nothing, and never read or write outside their
// matrices. A' is the transpose of A; as in BLAS, the suffixes `tn` and `nt` say which factor is
// transposed.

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
