#include "core/autodiff/pooling.h"

#include <span>

#include "core/autodiff/arrangement.h"
#include "core/numeric/lane_math.h"

namespace leadline::autodiff {
namespace {

// Calls body(from, to, taps, lanes) for each vector of channels of each block. `from` is its place
// in the block's first pixel, `taps` are the other pixels' distances from there, and `to` is its
// place in the result.
template <typename T, typename Body>
[[gnu::flatten]] void ForBlocks(const Images<T>& x, Extent block, Body body) {
  const Extent pooled = Pooled(x.extent, block);
  const Index channels = x.channels();
  std::vector<Index> taps(block.pixels());
  for (Index tap = 0; tap < block.pixels(); ++tap) {
    taps[tap] = (tap / block.width * x.extent.width + tap % block.width) * channels;
  }
  const std::span<const Index> distances(taps);
  Index to = 0;
  for (Index i = 0, count = x.count(); i < count; ++i) {
    for (Index down = 0; down < pooled.height; ++down) {
      Index from = (i * x.extent.height + down * block.height) * x.extent.width * channels;
      for (Index across = 0; across < pooled.width; ++across) {
        ForLanes<T>(channels,
                    [&](Index at, auto lanes) { body(from + at, to + at, distances, lanes); });
        from += block.width * channels;
        to += channels;
      }
    }
  }
}

template <typename T>
Images<T> PooledResult(Tape<T>& tape, const Images<T>& x, Extent block) {
  const Extent pooled = Pooled(x.extent, block);
  return {tape.Result(x.count() * pooled.pixels(), x.channels(), {x.pixels}, x.pixels.size()),
          pooled};
}

}  // namespace

template <typename T>
Images<T> MaxPool(Tape<T>& tape, const Images<T>& x, Extent block) {
  const Images<T> y = PooledResult(tape, x, block);
  if (tape.measuring()) {
    return y;
  }
  const T* values = x.pixels.values();
  T* largest = y.pixels.values();
  ForBlocks(x, block, [=](Index from, Index to, auto taps, auto lanes) {
    Lanes<T> most = lanes.Load(values + from);
    for (const Index tap : taps.subspan(1)) {
      const Lanes<T> value = lanes.Load(values + from + tap);
      most = value > most ? value : most;
    }
    lanes.Store(most, largest + to);
  });
  tape.Record(y.pixels, [&tape, x, block, values, largest](T* dy) {
    T* dx = tape.Gradient(x.pixels);
    ForBlocks(x, block, [=](Index from, Index to, auto taps, auto lanes) {
      // Of equal values, the first takes it all.
      Lanes<T> rest = lanes.Load(dy + to);
      const Lanes<T> most = lanes.Load(largest + to);
      for (const Index tap : taps) {
        const auto wins = lanes.Load(values + from + tap) == most;
        lanes.Store(lanes.Load(dx + from + tap) + (wins ? rest : 0), dx + from + tap);
        rest = wins ? 0 : rest;
      }
    });
  });
  return y;
}

template <typename T>
Images<T> MeanPool(Tape<T>& tape, const Images<T>& x, Extent block) {
  const Images<T> y = PooledResult(tape, x, block);
  if (tape.measuring()) {
    return y;
  }
  const T share = T{1} / block.pixels();
  const T* values = x.pixels.values();
  T* means = y.pixels.values();
  ForBlocks(x, block, [=](Index from, Index to, auto taps, auto lanes) {
    Lanes<T> sum = {};
    for (const Index tap : taps) {
      sum += lanes.Load(values + from + tap);
    }
    lanes.Store(sum * share, means + to);
  });
  tape.Record(y.pixels, [&tape, x, block, share](T* dy) {
    T* dx = tape.Gradient(x.pixels);
    ForBlocks(x, block, [=](Index from, Index to, auto taps, auto lanes) {
      const Lanes<T> part = lanes.Load(dy + to) * share;
      for (const Index tap : taps) {
        lanes.Store(lanes.Load(dx + from + tap) + part, dx + from + tap);
      }
    });
  });
  return y;
}

template <typename T>
Images<T> Upsample(Tape<T>& tape, const Images<T>& x, Extent extent) {
  std::vector<int32_t> nearest(x.count() * extent.pixels());
  for (Index pixel = 0; pixel < extent.pixels() && !nearest.empty(); ++pixel) {
    nearest[pixel] = pixel / extent.width * x.extent.height / extent.height * x.extent.width +
                     pixel % extent.width * x.extent.width / extent.width;
  }
  for (Index pixel = extent.pixels(); pixel < nearest.size(); ++pixel) {
    nearest[pixel] = nearest[pixel - extent.pixels()] + x.extent.pixels();
  }
  return {TakeRows(tape, x.pixels, std::move(nearest)), extent};
}

#define INSTANTIATE(T)                                             \
  template Images<T> MaxPool(Tape<T>&, const Images<T>&, Extent);  \
  template Images<T> MeanPool(Tape<T>&, const Images<T>&, Extent); \
  template Images<T> Upsample(Tape<T>&, const Images<T>&, Extent)
INSTANTIATE(float);
INSTANTIATE(double);

}  // namespace leadline::autodiff
