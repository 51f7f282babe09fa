// Arithmetic on chances that are held with Padded() entries, four at a time.
#pragma once

#include <algorithm>

#include "core/markov/hmm.h"
#include "core/numeric/lane_math.h"

namespace leadline::markov {

inline FourDoubles Load(const double* from) { return LoadLanes<FourDoubles>(from); }

// A square matrix of moves, with padding states that can never be entered.
inline Matrix PadMoves(const Matrix& moves) {
  Matrix padded = Matrix::Zero(Padded(moves.rows()), Padded(moves.rows()));
  padded.topLeftCorner(moves.rows(), moves.rows()) = moves;
  return padded;
}

// Four entries, from `k`, of matrix * vector.
inline FourDoubles FourOfProduct(const double* matrix, const double* vector, Index size, Index k) {
  FourDoubles sums[4];
  for (Index lane = 0; lane < 4; ++lane) {
    sums[lane] = vector[lane] * Load(matrix + lane * size + k);
  }
  for (Index i = 4; i < size; i += 4) {
    for (Index lane = 0; lane < 4; ++lane) {
      sums[lane] += vector[i + lane] * Load(matrix + (i + lane) * size + k);
    }
  }
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

inline double Largest(const double* values, Index size) {
  FourDoubles tops = Load(values);
  for (Index k = 4; k < size; k += 4) {
    tops = Load(values + k) > tops ? Load(values + k) : tops;
  }
  return std::max(std::max(tops[0], tops[1]), std::max(tops[2], tops[3]));
}

}  // namespace leadline::markov
