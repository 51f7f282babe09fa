#pragma once

#include <vector>

#include "absl/functional/function_ref.h"
#include "core/linear/basis.h"

namespace leadline {

// A table's rows in a basis, made a block at a time so that each is used while it is in the cache.
// A block has the basis's columns, a column of ones (zeros, with no intercept), and a spare one.
class Rows {
 public:
  struct Block {
    // Blocks of one part come in order, on one thread. Sums are kept by part and added in order,
    // so that the thread count never changes them.
    int part;
    Index begin;
    MatrixView values;
  };
  struct Tour {
    // How many numbers each part keeps, which limits how many parts there are.
    Index kept = 0;
    // Visits one block in so many.
    Index stride = 1;
  };

  // The basis and the table must outlive it.
  static absl::StatusOr<Rows> Of(const Basis& basis, const Table& table,
                                 std::vector<std::string>& warnings);
  // The most memory in the blocks and the parts' sums, beyond `kept` numbers for one part.
  static int64_t Bytes(Index rows, Index width);

  [[nodiscard]] const Basis& basis() const { return *basis_; }
  [[nodiscard]] const MatchedInputs& matched() const { return matched_; }
  [[nodiscard]] Index count() const { return matched_.rows(); }
  [[nodiscard]] Index width() const { return basis_->width(); }
  [[nodiscard]] Index block_rows() const { return block_rows_; }

  [[nodiscard]] int Parts(const Tour& tour) const;
  absl::Status Visit(const Tour& tour, const Context& context,
                     absl::FunctionRef<void(Block&)> body) const;

  // Makes the blocks once, for many tours. From then on a visitor must not change them.
  absl::Status Keep(const Context& context);

 private:
  Rows(const Basis& basis, MatchedInputs matched);

  [[nodiscard]] Index Blocks(Index stride) const;

  const Basis* basis_;
  MatchedInputs matched_;
  Index block_rows_;
  mutable std::vector<Matrix> kept_;
};

}  // namespace leadline
