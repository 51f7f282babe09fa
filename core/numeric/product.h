// The matrix product of neural networks, in float or double, on the calling thread. It is blocked
// for the caches as by Goto and van de Geijn (2008), and differs from a BLAS in three ways: a small
// product costs no lock or allocation; the left factor may be gathered, so a convolution needs no
// copy of its patches; and a row's result does not depend on the other rows.
#pragma once

#include <cstddef>
#include <cstdint>

namespace leadline {

// Entry (i, j) is data[i * row_step + j * column_step].
template <typename T>
struct Strided {
  const T* data;
  std::ptrdiff_t row_step;
  std::ptrdiff_t column_step = 1;

  [[nodiscard]] Strided Transposed() const { return {data, column_step, row_step}; }
  [[nodiscard]] Strided From(std::ptrdiff_t i, std::ptrdiff_t j) const {
    return {Row(i) + Column(j), row_step, column_step};
  }
  [[nodiscard]] const T* Row(std::ptrdiff_t i) const { return data + i * row_step; }
  [[nodiscard]] std::ptrdiff_t Column(std::ptrdiff_t j) const { return j * column_step; }
};

// Entry (i, j) is data[rows[i] + columns[j]].
template <typename T>
struct Gathered {
  const T* data;
  const int32_t* rows;
  const int32_t* columns;

  [[nodiscard]] Gathered Transposed() const { return {data, columns, rows}; }
  [[nodiscard]] Gathered From(std::ptrdiff_t i, std::ptrdiff_t j) const {
    return {data, rows + i, columns + j};
  }
  [[nodiscard]] const T* Row(std::ptrdiff_t i) const { return data + rows[i]; }
  [[nodiscard]] std::ptrdiff_t Column(std::ptrdiff_t j) const { return columns[j]; }
};

// Where a product goes, row after row, and what it is added to.
template <typename T>
struct ProductResult {
  T* data;
  std::ptrdiff_t row_step;
  // Null for nothing; `data` to add to what is there; or, with a step of 0, one row for all.
  const T* start = nullptr;
  std::ptrdiff_t start_step = 0;
};

struct ProductSize {
  std::ptrdiff_t rows;
  std::ptrdiff_t columns;
  // The left factor's columns, and the right one's rows.
  std::ptrdiff_t depth;
};

// One of the right factor's steps must be 1. `Left` is Strided<T> or Gathered<T>.
template <typename T, typename Left>
void Product(ProductSize size, Left left, Strided<T> right, ProductResult<T> result);

}  // namespace leadline
