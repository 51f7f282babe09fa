#include "core/numeric/product.h"

#include <Eigen/Core>
#include <algorithm>
#include <array>
#include <memory>

#include "core/numeric/lane_math.h"

namespace leadline {
namespace {

using Index = std::ptrdiff_t;

// A block of the right factor stays in the second-level cache, and a group of the left factor's
// rows in the first.
constexpr Index kMostDepth = 256;
constexpr Index kBlockBytes = Index{128} << 10U;
constexpr Index kGroup = 12;
// A factor that spans no more than this stays in the first-level cache where it lies.
constexpr Index kCompactBytes = Index{16} << 10U;

// Up to three vectors' worth of the right factor's columns. The last vector starts at `last`, and
// overlaps the one before unless the width is a whole number of vectors.
template <typename T>
struct Panel {
  const T* data;
  Index row_step;
  Index last;
};

template <int Rows, int Vectors, typename T, typename Left>
[[gnu::always_inline]] inline void Tile(const Left& left, Index i, Index depth,
                                        const Panel<T>& panel, const ProductResult<T>& result) {
  const auto place = [&](int v) { return v == Vectors - 1 ? panel.last : v * kLanes<T>; };
  std::array<std::array<Lanes<T>, Vectors>, Rows> sums;
  std::array<const T*, Rows> rows;
#pragma GCC unroll 6
  for (int r = 0; r < Rows; ++r) {
    rows[r] = left.Row(i + r);
#pragma GCC unroll 3
    for (int v = 0; v < Vectors; ++v) {
      sums[r][v] = result.start == nullptr
                       ? Lanes<T>{}
                       : LoadLanes<Lanes<T>>(result.start + (i + r) * result.start_step + place(v));
    }
  }
  const T* right = panel.data;
  for (Index k = 0; k < depth; ++k, right += panel.row_step) {
    std::array<Lanes<T>, Vectors> factors;
#pragma GCC unroll 3
    for (int v = 0; v < Vectors; ++v) {
      factors[v] = LoadLanes<Lanes<T>>(right + place(v));
    }
    const Index column = left.Column(k);
#pragma GCC unroll 6
    for (int r = 0; r < Rows; ++r) {
#pragma GCC unroll 3
      for (int v = 0; v < Vectors; ++v) {
        sums[r][v] += rows[r][column] * factors[v];
      }
    }
  }
#pragma GCC unroll 6
  for (int r = 0; r < Rows; ++r) {
#pragma GCC unroll 3
    for (int v = 0; v < Vectors; ++v) {
      StoreLanes(sums[r][v], result.data + (i + r) * result.row_step + place(v));
    }
  }
}

// Twelve vectors of sums leave AVX2's other four registers for the factors.
template <int Vectors, typename T, typename Left>
[[gnu::always_inline]] inline void Tiles(const Left& left, Index rows, Index depth,
                                         const Panel<T>& panel, const ProductResult<T>& result) {
  Index i = 0;
  for (; Vectors < 3 && i + 6 <= rows && i + 8 != rows; i += 6) {
    Tile<std::min(6, 12 / Vectors), Vectors>(left, i, depth, panel, result);
  }
  for (; i + 4 <= rows; i += 4) {
    Tile<4, Vectors>(left, i, depth, panel, result);
  }
  for (; i + 2 <= rows; i += 2) {
    Tile<2, Vectors>(left, i, depth, panel, result);
  }
  if (i < rows) {
    Tile<1, Vectors>(left, i, depth, panel, result);
  }
}

// For a result narrower than one vector, which goes by way of a wider copy.
template <typename T, typename Left>
[[gnu::noinline]] void NarrowTiles(const Left& left, const ProductSize& size, const Panel<T>& panel,
                                   const ProductResult<T>& result) {
  std::array<T, kGroup * kLanes<T>> wide = {};
  for (Index r = 0; r < size.rows && result.start != nullptr; ++r) {
    StoreLanes(
        SomeLanes<T>{static_cast<int>(size.columns)}.Load(result.start + r * result.start_step),
        &wide[r * kLanes<T>]);
  }
  Tiles<1, T>(left, size.rows, size.depth, panel, {wide.data(), kLanes<T>, wide.data(), kLanes<T>});
  for (Index r = 0; r < size.rows; ++r) {
    SomeLanes<T>{static_cast<int>(size.columns)}.Store(LoadLanes<Lanes<T>>(&wide[r * kLanes<T>]),
                                                       result.data + r * result.row_step);
  }
}

// Panels are two vectors wide, but the last takes up to three, so that no overlap spans two panels.
template <typename T>
Index PanelWidth(Index remaining) {
  return remaining <= 3 * kLanes<T> ? remaining : 2 * kLanes<T>;
}

template <typename T>
Index Padded(Index width) {
  return (width + kLanes<T> - 1) / kLanes<T> * kLanes<T>;
}

// Copies `depth` rows of `columns` values into panels, one after another.
template <typename T>
[[gnu::flatten]] void Pack(const Strided<T>& from, Index depth, Index columns, T* packed) {
  constexpr int kSide = kLanes<T>;
  using Square = Eigen::Matrix<T, kSide, kSide>;
  // Calls copy(j, to, step) for each vector's worth of columns, whose rows go `step` apart.
  const auto for_vectors = [&](auto copy) {
    for (Index first = 0, width = 0; first < columns; first += width) {
      width = PanelWidth<T>(columns - first);
      for (Index next = 0; next < width; next += kSide) {
        const Index j = std::clamp<Index>(width - kSide, 0, next);
        copy(first + j, packed + first * depth + j, Padded<T>(width));
      }
    }
  };
  if (columns < kSide || depth < kSide) {
    for_vectors([&](Index j, T* to, Index step) {
      for (Index k = 0; k < depth; ++k) {
        for (Index lane = 0; lane < kSide; ++lane) {
          to[k * step + lane] = j + lane < columns ? *from.From(k, j + lane).data : 0;
        }
      }
    });
  } else if (from.column_step == 1) {
    // A few rows at a time, so that they are read along their length.
    for (Index down = 0; down < depth; down += kSide) {
      const Index k = std::min(down, depth - kSide);
      for_vectors([&](Index j, T* to, Index step) {
        Square::Map(to + k * step, Eigen::OuterStride<>(step)) =
            Square::Map(from.Row(k) + j, Eigen::OuterStride<>(from.row_step));
      });
    }
  } else {
    for_vectors([&](Index j, T* to, Index step) {
      for (Index down = 0; down < depth; down += kSide) {
        const Index k = std::min(down, depth - kSide);
        Square square = Square::Map(from.From(k, j).data, Eigen::OuterStride<>(from.column_step));
        square.transposeInPlace();
        Square::Map(to + k * step, Eigen::OuterStride<>(step)) = square;
      }
    });
  }
}

template <typename T>
ProductResult<T> From(const ProductResult<T>& result, Index i, Index j) {
  return {result.data + i * result.row_step + j, result.row_step,
          result.start == nullptr ? nullptr : result.start + i * result.start_step + j,
          result.start_step};
}

template <typename T, typename Left>
[[gnu::noinline]] void MultiplyGroup(const Left& left, const ProductSize& size,
                                     const Strided<T>& right, const T* packed,
                                     const ProductResult<T>& result) {
  for (Index j = 0, width = 0; j < size.columns; j += width) {
    width = PanelWidth<T>(size.columns - j);
    const Index last = std::max<Index>(width - kLanes<T>, 0);
    const Panel<T> panel = packed == nullptr
                               ? Panel<T>{right.data + j, right.row_step, last}
                               : Panel<T>{packed + j * size.depth, Padded<T>(width), last};
    if (width > 2 * kLanes<T>) {
      Tiles<3>(left, size.rows, size.depth, panel, From(result, 0, j));
    } else if (width > kLanes<T>) {
      Tiles<2>(left, size.rows, size.depth, panel, From(result, 0, j));
    } else if (width == kLanes<T>) {
      Tiles<1>(left, size.rows, size.depth, panel, From(result, 0, j));
    } else {
      NarrowTiles(left, size, panel, result);
    }
  }
}

template <typename T>
T* PackingRoom() {
  struct alignas(64) Room {
    std::array<T, kBlockBytes / sizeof(T) + 2 * kMostDepth * kLanes<T>> values;
  };
  thread_local const std::unique_ptr<Room> room = std::make_unique<Room>();
  return room->values.data();
}

// One block: no deeper than kMostDepth, and with a right factor that fits the packing room.
template <typename T, typename Left>
void MultiplyBlock(ProductSize size, const Left& left, const Strided<T>& right,
                   const ProductResult<T>& result) {
  const bool compact = size.depth * right.row_step * sizeof(T) <= kCompactBytes;
  T* packed = nullptr;
  if (right.column_step != 1 || size.columns < kLanes<T> || (size.rows > kGroup && !compact)) {
    packed = PackingRoom<T>();
    Pack(right, size.depth, size.columns, packed);
  }
  for (Index i = 0; i < size.rows; i += kGroup) {
    const ProductSize group = {std::min(kGroup, size.rows - i), size.columns, size.depth};
    if constexpr (std::is_same_v<Left, Strided<T>>) {
      // The columns of a wide transposed factor would evict one another from the cache.
      if (left.row_step == 1 && group.rows == kGroup && size.columns > 3 * kLanes<T> &&
          size.depth * left.column_step * sizeof(T) > kCompactBytes) {
        std::array<T, kGroup * kMostDepth> near;
        for (Index k = 0; k < size.depth; ++k) {
          std::memcpy(&near[k * kGroup], left.From(i, k).data, kGroup * sizeof(T));
        }
        MultiplyGroup(Left{near.data(), 1, kGroup}, group, right, packed, From(result, i, 0));
        continue;
      }
    }
    MultiplyGroup(left.From(i, 0), group, right, packed, From(result, i, 0));
  }
}

}  // namespace

template <typename T, typename Left>
void Product(ProductSize size, Left left, Strided<T> right, ProductResult<T> result) {
  const Index blocks = std::max<Index>((size.depth + kMostDepth - 1) / kMostDepth, 1);
  for (Index block = 0; block < blocks; ++block) {
    const Index k = size.depth * block / blocks;
    const Index depth = size.depth * (block + 1) / blocks - k;
    const Index most =
        kBlockBytes / sizeof(T) / std::max<Index>(depth, 1) / (2 * kLanes<T>)*(2 * kLanes<T>);
    for (Index j = 0, width = 0; j < size.columns; j += width) {
      width = size.columns - j <= most + kLanes<T> ? size.columns - j : most;
      MultiplyBlock({size.rows, width, depth}, left.From(0, k), right.From(k, j),
                    From(result, 0, j));
    }
    result.start = result.data;
    result.start_step = result.row_step;
  }
}

template void Product(ProductSize, Strided<float>, Strided<float>, ProductResult<float>);
template void Product(ProductSize, Strided<double>, Strided<double>, ProductResult<double>);
template void Product(ProductSize, Gathered<float>, Strided<float>, ProductResult<float>);
template void Product(ProductSize, Gathered<double>, Strided<double>, ProductResult<double>);

}  // namespace leadline
