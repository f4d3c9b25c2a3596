#include "nn/onednn.h"

namespace nestgrad::onednn {

const dnnl::engine& engine() {
  static const dnnl::engine processor(dnnl::engine::kind::cpu, 0);
  return processor;
}

Description floats(const dnnl::memory::dims& dimensions, Format format) {
  return {dimensions, dnnl::memory::data_type::f32, format};
}

Description images(Index count, Volume shape) {
  return floats({count, shape.channels, shape.height, shape.width}, Format::nhwc);
}

Description blocked_images(Index count, Volume shape) {
  return floats({count, shape.channels, shape.height, shape.width}, Format::nChw16c);
}

Operation::Operation(dnnl::primitive primitive,
                     std::initializer_list<std::pair<int, Description>> arguments)
    : primitive_(std::move(primitive)), stream_(engine()) {
  for (const auto& [role, description] : arguments) {
    arguments_.push_back({role, handles_.emplace_back(description, engine(), nullptr).get()});
  }
}

void Operation::operator()(std::initializer_list<const void*> data) const {
  auto handle = handles_.begin();
  // oneDNN has one kind of handle for inputs and outputs.
  for (const void* values : data) (handle++)->set_data_handle(const_cast<void*>(values));
  dnnl::error::wrap_c_api(
      dnnl_primitive_execute(primitive_.get(), stream_.get(), static_cast<int>(arguments_.size()),
                             arguments_.data()),
      "oneDNN could not run a layer");
}

Operation reorder(const Description& from, const Description& to, bool adding) {
  dnnl::post_ops then;
  if (adding) then.append_sum();
  dnnl::primitive_attr attributes;
  attributes.set_post_ops(then);
  return {dnnl::reorder({engine(), from, engine(), to, attributes}),
          {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}}};
}

}  // namespace nestgrad::onednn
