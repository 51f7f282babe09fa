#include "core/linear/rows.h"

#include <algorithm>

#include "core/base/parallel.h"
#include "core/base/status.h"
#include "core/numeric/gram.h"

namespace leadline {
namespace {

constexpr Index kMostParts = 32;
constexpr Index kMostKeptNumbers = 16 << 20;

}  // namespace

Rows::Rows(const Basis& basis, MatchedInputs matched)
    : basis_(&basis), matched_(std::move(matched)), block_rows_(RowsPerBlock(count(), width())) {}

absl::StatusOr<Rows> Rows::Of(const Basis& basis, const Table& table,
                              std::vector<std::string>& warnings) {
  ASSIGN_OR_RETURN(MatchedInputs matched, basis.design().Match(table, warnings));
  return Rows(basis, std::move(matched));
}

int64_t Rows::Bytes(Index rows, Index width) {
  const Index parts = std::min(kMostParts, rows / RowsPerBlock(rows, width) + 1);
  return sizeof(double) *
         (std::min(kMostKeptNumbers, parts * (width + 2) * (width + 2)) +
          2 * std::min<Index>(parts, AvailableThreads()) * RowsPerBlock(rows, width) * (width + 2));
}

Index Rows::Blocks(Index stride) const {
  return (count() + block_rows_ * stride - 1) / (block_rows_ * stride);
}

int Rows::Parts(const Tour& tour) const {
  const Index most = std::clamp<Index>(kMostKeptNumbers / (tour.kept + 1), 1, kMostParts);
  return std::clamp<Index>(Blocks(tour.stride), 1, most);
}

absl::Status Rows::Visit(const Tour& tour, const Context& context,
                         absl::FunctionRef<void(Block&)> body) const {
  const Index blocks = Blocks(tour.stride);
  const int parts = Parts(tour);
  ParallelFor(parts, [&](Index part) {
    Matrix scratch(kept_.empty() ? block_rows_ : 0, width() + 2);
    for (Index b = blocks * part / parts; b < blocks * (part + 1) / parts; ++b) {
      if (!context.Check().ok()) {
        return;
      }
      const Index begin = b * tour.stride * block_rows_;
      Matrix& values = kept_.empty() ? scratch : kept_[b * tour.stride];
      Block block{static_cast<int>(part), begin,
                  values.topRows(std::min(block_rows_, count() - begin))};
      if (kept_.empty()) {
        basis_->Fill(matched_, begin, block.values.leftCols(width()));
        block.values.col(width()).setConstant(basis_->intercept() ? 1 : 0);
      }
      body(block);
    }
  });
  return context.Check();
}

absl::Status Rows::Keep(const Context& context) {
  std::vector<Matrix> blocks(Blocks(1));
  RETURN_IF_ERROR(Visit({}, context, [&](Block& block) {
    block.values.col(width() + 1).setZero();
    blocks[block.begin / block_rows_] = block.values;
  }));
  kept_ = std::move(blocks);
  return absl::OkStatus();
}

}  // namespace leadline
