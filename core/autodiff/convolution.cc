#include "core/autodiff/convolution.h"

#include <algorithm>

#include "core/autodiff/dense.h"

namespace leadline::autodiff {
namespace {

// Images laid on larger fields of zeros, and the windows on those fields.
struct Layout {
  Index images;
  Index channels;
  Extent image;
  Extent field;
  // Where an image's first pixel lies, and how far apart its pixels are.
  Extent corner;
  Extent spacing;
  Window window;

  [[nodiscard]] Extent places() const { return window.Places(field); }
  [[nodiscard]] Index rows() const { return images * places().pixels(); }
  [[nodiscard]] Index depth() const { return window.size.pixels() * channels; }
  [[nodiscard]] Index At(Index i, Index down, Index across) const {
    return ((i * field.height + down) * field.width + across) * channels;
  }
};

template <typename T>
void Spread(const T* from, const Layout& layout, T* fields) {
  const Index row = layout.image.width * layout.channels;
  std::fill_n(fields, layout.At(layout.images, 0, 0), 0);
  for (Index i = 0; i < layout.images; ++i) {
    for (Index down = 0; down < layout.image.height; ++down, from += row) {
      T* to = fields + layout.At(i, layout.corner.height + down * layout.spacing.height,
                                 layout.corner.width);
      const Index run = layout.spacing.width == 1 ? row : layout.channels;
      for (Index at = 0; at < row; at += run) {
        std::copy_n(from + at, run, to + at * layout.spacing.width);
      }
    }
  }
}

// A row for each place of the window, holding what the window covers there.
template <typename T>
Gathered<T> Patches(Tape<T>& tape, const T* values, const Layout& layout) {
  const bool bare = layout.field == layout.image && layout.spacing == Extent{1, 1};
  T* fields = bare ? nullptr : tape.Scratch(layout.At(layout.images, 0, 0));
  auto* rows = tape.template Scratch<int32_t>(layout.rows());
  auto* columns = tape.template Scratch<int32_t>(layout.depth());
  const Gathered<T> patches = {bare ? values : fields, rows, columns};
  if (tape.measuring()) {
    return patches;
  }
  if (!bare) {
    Spread(values, layout, fields);
  }
  const Extent places = layout.places();
  const Window& window = layout.window;
  for (Index i = 0; i < layout.images; ++i) {
    for (Index down = 0; down < places.height; ++down) {
      for (Index across = 0; across < places.width; ++across) {
        *rows++ = layout.At(i, down * window.stride.height, across * window.stride.width);
      }
    }
  }
  for (Index down = 0; down < window.size.height; ++down) {
    for (Index at = 0; at < window.size.width * layout.channels; ++at) {
      *columns++ = layout.At(0, down, 0) + at;
    }
  }
  return patches;
}

// The input's gradient is a convolution too: of the output's gradient, spaced out by the stride,
// with the window turned half round and its channels exchanged.
template <typename T>
void PassBack(Tape<T>& tape, const Images<T>& x, const Window& window, const Tensor<T>& weights,
              const T* dy) {
  const Extent size = window.size;
  const Layout layout = {
      .images = x.count(),
      .channels = weights.columns,
      .image = window.Places(x.extent),
      .field = {x.extent.height + size.height - 1, x.extent.width + size.width - 1},
      .corner = {size.height - 1 - window.padding.height, size.width - 1 - window.padding.width},
      .spacing = window.stride,
      .window = {size}};
  T* turned = tape.Scratch(weights.size());
  const Index inputs = x.channels();
  for (Index tap = 0; tap < size.pixels(); ++tap) {
    RowMatrix<T>::Map(turned + tap * inputs * weights.columns, weights.columns, inputs) =
        weights.matrix().middleRows((size.pixels() - 1 - tap) * inputs, inputs).transpose();
  }
  Product<T>({x.pixels.rows, inputs, layout.depth()}, Patches(tape, dy, layout), {turned, inputs},
             tape.GradientToWrite(x.pixels));
}

}  // namespace

template <typename T>
Images<T> Convolve(Tape<T>& tape, const Images<T>& x, const Window& window,
                   const Tensor<T>& weights, const Tensor<T>& bias, Activation activation) {
  const Extent padding = window.padding;
  const Layout layout = {
      .images = x.count(),
      .channels = x.channels(),
      .image = x.extent,
      .field = {x.extent.height + 2 * padding.height, x.extent.width + 2 * padding.width},
      .corner = padding,
      .spacing = {1, 1},
      .window = {window.size, window.stride}};
  const Index rows = layout.rows();
  const Gathered<T> patches = Patches<T>(tape, x.pixels.values(), layout);
  const Tensor<T> y = tape.Result(rows, weights.columns, {x.pixels, weights, bias},
                                  static_cast<double>(rows) * weights.size());
  if (!tape.measuring()) {
    Product<T>({rows, y.columns, weights.rows}, patches, weights.strided(),
               {y.values(), y.columns, bias.values()});
    tape.Record(y, [&tape, x, window, weights, bias, patches, rows](T* dy) {
      if (bias.tracked()) {
        AddRows(dy, rows, weights.columns, tape.Gradient(bias));
      }
      if (weights.tracked()) {
        Product<T>({weights.rows, weights.columns, rows}, patches.Transposed(),
                   {dy, weights.columns}, tape.GradientToWrite(weights));
      }
      if (x.pixels.tracked()) {
        PassBack(tape, x, window, weights, dy);
      }
    });
  }
  return {Activated(tape, y, activation), layout.places()};
}

#define INSTANTIATE(T)                                                                     \
  template Images<T> Convolve(Tape<T>&, const Images<T>&, const Window&, const Tensor<T>&, \
                              const Tensor<T>&, Activation)
INSTANTIATE(float);
INSTANTIATE(double);

}  // namespace leadline::autodiff
