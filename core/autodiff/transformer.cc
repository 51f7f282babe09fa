#include "core/autodiff/transformer.h"

#include <algorithm>
#include <cmath>

namespace leadline::autodiff {
namespace {

// Where each sequence's keys will lie in `memory`, once its new tokens are among them.
template <typename T>
std::vector<Run> Extend(TokenMemory<T>& memory, const std::vector<Run>& runs, Index blocks) {
  memory.lengths.resize(runs.size());
  memory.own.resize(blocks);
  memory.crossed.resize(blocks);
  std::vector<Run> keys(runs.size());
  for (Index i = 0; i < runs.size(); ++i) {
    memory.lengths[i] += runs[i].size;
    keys[i] = {i * memory.capacity, memory.lengths[i]};
  }
  return keys;
}

// Puts the new tokens' keys and values after the earlier ones, and returns them all.
template <typename T>
Tensor<T> Remember(Tape<T>& tape, const Tensor<T>& projected, const AttentionLayout& layout,
                   Index capacity, std::vector<T>& kept) {
  const Index width = projected.columns / 3;
  kept.resize(layout.keys.size() * capacity * 2 * width);
  const Tensor<T> all = tape.Borrowed(kept.data(), layout.keys.size() * capacity, 2 * width);
  for (size_t i = 0; i < layout.keys.size(); ++i) {
    const auto [first, count] = layout.queries[i];
    all.matrix().middleRows(layout.keys[i].begin + layout.keys[i].size - count, count) =
        projected.matrix().block(first, width, count, 2 * width);
  }
  return all;
}

}  // namespace

Transformer::Transformer(Parameters& parameters, const TransformerShape& shape)
    : shape_(shape), blocks_(shape.blocks) {
  const Index width = shape.width;
  // The branches that add to the residual stream start small, so its variance does not grow.
  const double gain = 1 / std::sqrt(2.0 * shape.blocks);
  for (Block& block : blocks_) {
    block.attention_norm = {parameters, width};
    block.queries_keys_values = {parameters, width, 3 * width};
    block.mixer = {parameters, width, width, Activation::kNone, gain};
    if (shape.crosses) {
      block.cross_norm = {parameters, width};
      block.cross_queries = {parameters, width, width};
      block.cross_keys_values = {parameters, width, 2 * width};
      block.cross_mixer = {parameters, width, width, Activation::kNone, gain};
    }
    block.perceptron_norm = {parameters, width};
    block.widening = {parameters, width, shape.hidden, Activation::kGelu};
    block.narrowing = {parameters, shape.hidden, width, Activation::kNone, gain};
  }
  last_norm_ = {parameters, width};
}

template <typename T>
Tensor<T> Transformer::operator()(Tape<T>& tape, const Sequences<T>& x,
                                  const TransformerInputs<T>& with) const {
  const Index width = shape_.width;
  TokenMemory<T>* memory = with.memory;
  const AttentionLayout own = {x.runs, memory ? Extend(*memory, x.runs, shape_.blocks) : x.runs,
                               shape_.heads, shape_.causal};
  Tensor<T> stream = x.tokens;
  const auto add = [&](const Tensor<T>& branch) {
    stream = Add(tape, stream, Dropout(tape, branch, shape_.dropout));
  };
  const auto crossed = [&](Index i) {
    const Tensor<T>& other = with.other->tokens;
    if (memory == nullptr) {
      return blocks_[i].cross_keys_values(tape, other);
    }
    if (std::vector<T>& kept = memory->crossed[i]; kept.empty()) {
      const Tensor<T> projected = blocks_[i].cross_keys_values(tape, other);
      kept.assign(projected.values(), projected.values() + projected.size());
    }
    return tape.Borrowed(memory->crossed[i].data(), other.rows, 2 * width);
  };
  for (Index i = 0; i < shape_.blocks; ++i) {
    const Block& block = blocks_[i];
    const Tensor<T> projected = block.queries_keys_values(tape, block.attention_norm(tape, stream));
    const Tensor<T> keys =
        memory ? Remember(tape, projected, own, memory->capacity, memory->own[i]) : projected;
    add(block.mixer(tape, Attend(tape, projected, keys, width, own,
                                 i + 1 == shape_.blocks ? with.attention : nullptr)));
    if (shape_.crosses) {
      const Tensor<T> queries = block.cross_queries(tape, block.cross_norm(tape, stream));
      add(block.cross_mixer(tape, Attend(tape, queries, crossed(i), width,
                                         {x.runs, with.other->runs, shape_.heads})));
    }
    add(block.narrowing(tape, block.widening(tape, block.perceptron_norm(tape, stream))));
  }
  return last_norm_(tape, stream);
}

template <typename T>
void WriteSinusoids(double position, Index width, T* row) {
  constexpr double kLongestWave = 10000;
  for (Index i = 0; i < width; ++i) {
    const double angle = position / std::pow(kLongestWave, static_cast<double>(i - i % 2) / width);
    row[i] = static_cast<T>(i % 2 == 0 ? std::sin(angle) : std::cos(angle));
  }
}

template <typename T>
std::vector<T> SinusoidTable(Index positions, Index width) {
  std::vector<T> table(positions * width);
  for (Index position = 0; position < positions; ++position) {
    WriteSinusoids(position, width, &table[position * width]);
  }
  return table;
}

#define INSTANTIATE(T)                                                           \
  template Tensor<T> Transformer::operator()(Tape<T>&, const Sequences<T>&,      \
                                             const TransformerInputs<T>&) const; \
  template void WriteSinusoids(double, Index, std::add_pointer_t<T>);            \
  template std::vector<T> SinusoidTable(Index, Index)
INSTANTIATE(float);
INSTANTIATE(double);

}  // namespace leadline::autodiff
