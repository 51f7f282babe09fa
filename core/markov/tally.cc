#include "core/markov/tally.h"

namespace leadline::markov {

Tally Tally::ZeroFor(const Hmm& hmm) {
  const Index size = Padded(hmm.states());
  return {.visits = Vector::Zero(size),
          .firsts = Vector::Zero(size),
          .moves = Matrix::Zero(size, size),
          .symbols = Matrix::Zero(size, hmm.symbols.cols() + 1),
          .weights = Matrix::Zero(size, hmm.means.cols()),
          .sums = Matrix::Zero(size, hmm.means.cols()),
          .squares = Matrix::Zero(size, hmm.spreads.cols())};
}

void Tally::Add(const Tally& other) {
  log_likelihood += other.log_likelihood;
  visits += other.visits;
  firsts += other.firsts;
  moves += other.moves;
  symbols += other.symbols;
  weights += other.weights;
  sums += other.sums;
  squares += other.squares;
}

}  // namespace leadline::markov
