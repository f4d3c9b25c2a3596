#include <algorithm>

#include "nn/cpu/kernels/matrix_operations.h"
#include "nn/cpu/kernels/products.h"
#include "nn/cpu/layer.h"

namespace nestgrad {
namespace {

/// A general convolution by the im2col method. The input patch of each output pixel is copied into
/// a row of a matrix, which is then multiplied by the filters. It processes a few lines of output
/// pixels at a time, so that this matrix stays small.
class Convolution final : public Layer {
 public:
  explicit Convolution(const Setup& setup)
      : plan_(setup.plan), first_(setup.first), outputs_(plan_.out.size(), setup.block_rows) {}

  Matrix forward(const Pass& pass, ConstMatrix inputs) override {
    inputs_ = inputs;
    const Matrix outputs = outputs_.view(Layout::kRows, plan_.out.size(), pass.examples);
    for_each_group(pass, [&](const Group& group) {
      for_each_batch(pass, group, [&](Index line, Matrix patches) {
        set_product(pixels(outputs, group, line, patches.rows), patches, filters(pass.parameters));
      });
    });
    return outputs;
  }

  Matrix backward(const Pass& pass, Matrix deltas) override {
    const Matrix input_deltas =
        first_ ? Matrix() : pass.input_delta_buffer(deltas, Layout::kRows, plan_.in.size());
    const Matrix transposed{pass.scratch->take(kTransposedFilters, plan_.weights),
                            plan_.out.channels, patch_size_};
    if (!first_) transpose(transposed, filters(pass.parameters));
    for_each_group(pass, [&](const Group& group) {
      const Matrix padded_deltas =
          first_ ? Matrix() : zeroed_padded_images(pass, kPaddedDeltas, group.examples);
      for_each_batch(pass, group, [&](Index line, Matrix patches) {
        const ConstMatrix output_deltas = pixels(deltas, group, line, patches.rows);
        add_product_tn(filters(pass.gradient), patches, output_deltas);
        if (first_) return;
        set_product(patches, output_deltas, transposed);
        for_each_run(padded_deltas, line, patches, add);
      });
      for (Index i = 0; i < padded_deltas.rows; ++i)
        copy(lines(input_deltas, group.first + i), inside(padded_deltas, i));
    });
    return input_deltas;
  }

 private:
  enum ScratchPart { kPaddedInputs, kPatches, kTransposedFilters, kPaddedDeltas };

  /// The approximate number of patches in one matrix product.
  static constexpr Index kBatchPixels = 96;

  /// Consecutive examples that are processed together. `padded_images` has a row for each example,
  /// which holds its input with the border of zeros.
  struct Group {
    Index first;
    Index examples;
    Matrix padded_images;
  };

  template <class T>
  MatrixView<T> filters(T* parameters) const {
    return {parameters + plan_.offset, patch_size_, plan_.out.channels};
  }
  /// Returns `count` output pixels, starting at line `line` of the group, with a row for each
  /// pixel.
  Matrix pixels(Matrix images, const Group& group, Index line, Index count) const {
    const Volume out = plan_.out;
    return {images[group.first] + line * out.width * out.channels, count, out.channels};
  }
  /// Returns one example's input, with a row for each line of pixels.
  template <class T>
  MatrixView<T> lines(MatrixView<T> images, Index example) const {
    return {images[example], plan_.in.height, plan_.in.width * plan_.in.channels};
  }
  /// Returns the interior of a padded image, in the same form as `lines`.
  Matrix inside(Matrix padded_images, Index example) const {
    return {padded_images[example] + plan_.padding * (line_size_ + plan_.in.channels),
            plan_.in.height, plan_.in.width * plan_.in.channels, line_size_};
  }
  Matrix zeroed_padded_images(const Pass& pass, ScratchPart part, Index examples) const {
    const Index size = (plan_.in.height + 2 * plan_.padding) * line_size_;
    const Matrix images{pass.scratch->take(part, examples * size), examples, size};
    fill_rows(images, nullptr);
    return images;
  }

  template <class Work>
  void for_each_group(const Pass& pass, const Work& work) const {
    const Index most = std::max<Index>(1, kBatchPixels / plan_.out.pixels());
    for (Index first = 0; first < pass.examples; first += most) {
      const Index count = std::min(most, pass.examples - first);
      const Matrix padded_images = zeroed_padded_images(pass, kPaddedInputs, count);
      for (Index i = 0; i < count; ++i) copy(inside(padded_images, i), lines(inputs_, first + i));
      work(Group{first, count, padded_images});
    }
  }

  /// Builds the patches for a few lines of output pixels at a time, and calls
  /// `work(first line, patches)` for each such batch.
  template <class Work>
  void for_each_batch(const Pass& pass, const Group& group, const Work& work) const {
    const Index width = plan_.out.width, count = group.examples * plan_.out.height;
    const Index most = std::max<Index>(1, kBatchPixels / width), stride = padded(patch_size_);
    for (Index line = 0; line < count; line += most) {
      const Matrix patches{pass.scratch->take(kPatches, most * width * stride),
                           std::min(most, count - line) * width, patch_size_, stride};
      for_each_run(group.padded_images, line, patches,
                   [](Matrix image, Matrix run) { copy(run, image); });
      work(line, patches);
    }
  }

  /// For each line of output pixels and each row of the window, calls
  /// `visit(image part, patch part)` with two views of corresponding values: in the padded images,
  /// and in `patches`.
  template <class Visit>
  void for_each_run(Matrix padded_images, Index line, Matrix patches, const Visit& visit) const {
    const Index width = plan_.out.width, run = plan_.window * plan_.in.channels;
    for (Index pixel = 0; pixel < patches.rows; pixel += width, ++line) {
      float* top = padded_images[line / plan_.out.height] +
                   line % plan_.out.height * plan_.stride * line_size_;
      for (Index row = 0; row < plan_.window; ++row) {
        visit(Matrix{top + row * line_size_, width, run, plan_.stride * plan_.in.channels},
              patches.block(pixel, row * run, width, run));
      }
    }
  }

  const LayerPlan& plan_;
  const Index patch_size_ = plan_.weights / plan_.out.channels;
  /// The number of floats in one line of a padded image.
  const Index line_size_ = (plan_.in.width + 2 * plan_.padding) * plan_.in.channels;
  bool first_;
  Values outputs_;
  ConstMatrix inputs_;
};

}  // namespace

std::unique_ptr<Layer> make_convolution(const Layer::Setup& setup) {
  return std::make_unique<Convolution>(setup);
}

}  // namespace nestgrad
