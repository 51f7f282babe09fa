// Pre-norm transformer blocks (Vaswani et al., 2017; Xiong et al., 2020).
#pragma once

#include <vector>

#include "core/autodiff/attention.h"
#include "core/autodiff/layers.h"

namespace leadline::autodiff {

struct TransformerShape {
  // A multiple of `heads`.
  Index width = 64;
  Index heads = 4;
  Index blocks = 1;
  // The width inside each block's perceptron.
  Index hidden = 256;
  double dropout = 0;
  // No token attends to a later one.
  bool causal = false;
  // Each block also attends to a second sequence.
  bool crosses = false;
};

// A batch of sequences, with a row for each token.
template <typename T>
struct Sequences {
  Tensor<T> tokens;
  std::vector<Run> runs;
};

// The keys and values of the tokens so far, so that each new token costs one token's work. It lasts
// from pass to pass.
template <typename T>
struct TokenMemory {
  // Each sequence has this many rows in each block's matrix.
  Index capacity = 0;
  // How many of them are filled.
  std::vector<Index> lengths{};
  std::vector<std::vector<T>> own{};
  // The same for the second sequences, which never change.
  std::vector<std::vector<T>> crossed{};
};

template <typename T>
struct TransformerInputs {
  // What each sequence attends to, if the blocks cross.
  const Sequences<T>* other = nullptr;
  // If given, the tokens continue those that it holds, and are added to it. Not for training.
  TokenMemory<T>* memory = nullptr;
  // If given, it gets the last block's attention from each sequence's first token.
  std::vector<T>* attention = nullptr;
};

// The blocks, and a last normalisation.
class Transformer {
 public:
  Transformer() = default;
  Transformer(Parameters& parameters, const TransformerShape& shape);

  template <typename T>
  Tensor<T> operator()(Tape<T>& tape, const Sequences<T>& x,
                       const TransformerInputs<T>& with = {}) const;

  [[nodiscard]] const TransformerShape& shape() const { return shape_; }

 private:
  struct Block {
    NormLayer attention_norm;
    DenseLayer queries_keys_values;
    DenseLayer mixer;
    NormLayer cross_norm;
    DenseLayer cross_queries;
    DenseLayer cross_keys_values;
    DenseLayer cross_mixer;
    NormLayer perceptron_norm;
    DenseLayer widening;
    DenseLayer narrowing;
  };

  TransformerShape shape_;
  std::vector<Block> blocks_;
  NormLayer last_norm_;
};

// Sines and cosines of geometrically spaced frequencies, in turn: `width` of them for one position.
template <typename T>
void WriteSinusoids(double position, Index width, T* row);

// A row of them for each position from 0.
template <typename T>
std::vector<T> SinusoidTable(Index positions, Index width);

}  // namespace leadline::autodiff
