#include "nn/products.h"

#include <oneapi/dnnl/dnnl.h>

#include <algorithm>
#include <stdexcept>

#include "nn/one_thread.h"
#include "nn/thin_products.h"

namespace nestgrad {
namespace {

bool is_thin(Matrix c, Index depth) { return std::min({c.rows, c.columns, depth}) < 32; }

void add_wide_product(char a_form, char b_form, Matrix c, ConstMatrix a, ConstMatrix b,
                      Index depth) {
  [[maybe_unused]] const OneThread one_thread;
  const dnnl_status_t status = dnnl_sgemm(a_form, b_form, c.rows, c.columns, depth, 1, a.data,
                                          a.stride, b.data, b.stride, 1, c.data, c.stride);
  if (status != dnnl_success) throw std::runtime_error("oneDNN could not multiply two matrices");
}

}  // namespace

void add_product(Matrix c, ConstMatrix a, ConstMatrix b) {
  if (is_thin(c, b.rows)) return add_row_combinations(c, {a.data, a.stride, 1}, b);
  add_wide_product('N', 'N', c, a, b, b.rows);
}

void add_product_tn(Matrix c, ConstMatrix a, ConstMatrix b) {
  if (is_thin(c, b.rows)) return add_row_combinations(c, {a.data, 1, a.stride}, b);
  add_wide_product('T', 'N', c, a, b, b.rows);
}

void add_product_nt(Matrix c, ConstMatrix a, ConstMatrix b) {
  if (is_thin(c, b.columns)) return add_row_dots(c, a, b);
  add_wide_product('N', 'T', c, a, b, b.columns);
}

}  // namespace nestgrad
