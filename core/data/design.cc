#include "core/data/design.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "core/base/parallel.h"
#include "core/base/status.h"

namespace leadline {
namespace {

// A column of nothing but gaps still has one indicator.
Index Indicators(Index levels, int64_t gaps) { return levels + (gaps > 0 || levels == 0 ? 1 : 0); }

Index WidthOf(const Column& column) {
  return column.is_text() ? Indicators(column.levels.size(), column.gaps()) : column.width();
}

}  // namespace

absl::StatusOr<Index> Design::Width(const std::vector<const Column*>& features, Index most) {
  Index width = 0;
  for (const Column* feature : features) {
    width += WidthOf(*feature);
  }
  if (width <= most) {
    return width;
  }
  const Column& widest = **std::ranges::max_element(
      features, {}, [](const Column* feature) { return WidthOf(*feature); });
  return InvalidArgument(
      "the inputs make %d columns, and the limit is %d; name fewer in features%s", width, most,
      widest.is_text() ? absl::StrFormat(", leaving out %s, which has %d categories",
                                         Quoted(widest.name), widest.levels.size())
                       : "");
}

absl::StatusOr<Design> Design::Fit(const std::vector<const Column*>& features, Scaling scaling,
                                   std::vector<std::string>& warnings) {
  ASSIGN_OR_RETURN(const Encoder encoder, Encoder::Fit(features, warnings, scaling));
  state::Design state;
  *state.mutable_encoder() = encoder.state();
  for (int i = 0; i < features.size(); ++i) {
    if (!features[i]->is_text()) {
      continue;
    }
    const v1::ColumnSchema& schema = encoder.state().inputs(i);
    std::vector<double> counts(Indicators(schema.levels_size(), schema.gaps()));
    std::vector<std::string> unseen;
    for (const int32_t category : CategoriesOf(*features[i], schema, unseen)) {
      ++counts[category];
    }
    for (const double count : counts) {
      state.add_shares(count / std::max<int64_t>(features[i]->rows(), 1));
    }
  }
  return Load(state);
}

absl::StatusOr<Design> Design::Load(const state::Design& state) {
  Design design;
  ASSIGN_OR_RETURN(design.encoder_, Encoder::Load(state.encoder()));
  int shares = 0;
  for (const v1::ColumnSchema& schema : state.encoder().inputs()) {
    if (schema.type() != v1::COLUMN_TYPE_TEXT) {
      const Column shaped{.shape = {schema.shape().begin(), schema.shape().end()}};
      for (Index k = 0; k < shaped.width(); ++k) {
        const Index input = design.starts_.size();
        design.starts_.push_back(design.width());
        design.columns_.push_back(
            {shaped.shape.empty() ? schema.name() : absl::StrCat(schema.name(), "[", k, "]"),
             input});
      }
      continue;
    }
    const Index input = design.starts_.size();
    design.starts_.push_back(design.width());
    for (Index k = 0; k < Indicators(schema.levels_size(), schema.gaps()); ++k, ++shares) {
      const double share = shares < state.shares_size() ? state.shares(shares) : NAN;
      if (std::isnan(share) || share < 0 || share > 1) {
        return absl::DataLossError("its description of the categories is damaged");
      }
      design.columns_.push_back(
          {schema.name() + "=" + (k < schema.levels_size() ? schema.levels(k) : ""), input, true,
           share});
    }
  }
  design.starts_.push_back(design.width());
  return design;
}

state::Design Design::Save() const {
  state::Design state;
  *state.mutable_encoder() = encoder_.state();
  for (const DesignColumn& column : columns_) {
    if (column.indicator) {
      state.add_shares(column.share);
    }
  }
  return state;
}

void Design::Fill(const MatchedInputs& rows, Index begin, MatrixView out) const {
  for (Index i = 0; i < rows.inputs().size(); ++i) {
    const InputValues& values = rows.inputs()[i];
    const Index first = starts_[i];
    if (!values.categorical()) {
      encoder_.inputs()[i].Standardise(values, begin, out.col(first));
      continue;
    }
    const Index count = starts_[i + 1] - first;
    out.middleCols(first, count).setZero();
    for (Index row = 0; row < out.rows(); ++row) {
      if (const Index category = values.categories[begin + row]; category < count) {
        out(row, first + category) = 1;
      } else {
        for (Index k = first; k < first + count; ++k) {
          out(row, k) = columns_[k].share;
        }
      }
    }
  }
}

Matrix Design::Whole(const MatchedInputs& rows) const {
  constexpr Index kRowsPerBlock = 4096;
  Matrix whole(rows.rows(), width());
  ParallelBlocks(rows.rows(), kRowsPerBlock, [&](Index begin, Index size) {
    Fill(rows, begin, whole.middleRows(begin, size));
  });
  return whole;
}

Matrix Design::Decode(const ConstMatrixView& rows) const {
  Matrix decoded(rows.rows(), encoder_.inputs().size());
  for (Index i = 0; i < decoded.cols(); ++i) {
    const EncodedInput& input = encoder_.inputs()[i];
    const auto own = rows.middleCols(starts_[i], starts_[i + 1] - starts_[i]);
    if (!input.categorical) {
      decoded.col(i) = own.col(0).array() * input.scale + input.centre;
      continue;
    }
    for (Index row = 0, largest = 0; row < rows.rows(); ++row) {
      own.row(row).maxCoeff(&largest);
      decoded(row, i) = largest;
    }
  }
  return decoded;
}

}  // namespace leadline
