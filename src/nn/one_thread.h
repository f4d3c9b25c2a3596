#pragma once

#include <omp.h>

namespace nestgrad {

/// While it lives, oneDNN keeps to the calling thread: the ranks already fill the cores.
class OneThread {
 public:
  OneThread() { omp_set_num_threads(1); }
  ~OneThread() { omp_set_num_threads(before_); }
  OneThread(const OneThread&) = delete;
  OneThread& operator=(const OneThread&) = delete;

 private:
  int before_ = omp_get_max_threads();
};

}  // namespace nestgrad
