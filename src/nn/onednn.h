#pragma once

#include <initializer_list>
#include <map>
#include <oneapi/dnnl/dnnl.hpp>

#include "nn/architecture.h"

namespace nestgrad::onednn {

using Format = dnnl::memory::format_tag;
using Description = dnnl::memory::desc;

const dnnl::engine& engine();

Description floats(const dnnl::memory::dims& dimensions, Format format);
/// Images in rows, channels last.
Description images(Index count, Volume shape);
/// With their channels in blocks of 16.
Description blocked_images(Index count, Volume shape);

/// A primitive with a handle for each of its arguments, so that running it makes none.
class Operation {
 public:
  Operation() = default;
  Operation(dnnl::primitive primitive,
            std::initializer_list<std::pair<int, Description>> arguments);

  /// Takes the arguments' data in the order in which they were listed.
  void operator()(std::initializer_list<const void*> data) const;

 private:
  dnnl::primitive primitive_;
  dnnl::stream stream_;
  std::vector<dnnl::memory> handles_;
  std::vector<dnnl_exec_arg_t> arguments_;
};

/// Copies (from, to) between layouts, or adds to what is there.
Operation reorder(const Description& from, const Description& to, bool adding = false);

/// oneDNN compiles code for each number of examples. This keeps what `make(count)` gave.
template <class Compiled>
class ByCount {
 public:
  template <class Make>
  const Compiled& get(Index count, const Make& make) {
    auto found = compiled_.find(count);
    if (found == compiled_.end()) found = compiled_.emplace(count, make(count)).first;
    return found->second;
  }

 private:
  std::map<Index, Compiled> compiled_;
};

}  // namespace nestgrad::onednn
