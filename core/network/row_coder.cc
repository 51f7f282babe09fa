#include "core/network/row_coder.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "core/base/parallel.h"
#include "core/base/status.h"
#include "core/network/outliers.h"

namespace leadline::network {
namespace {

constexpr Index kMostInputs = Index{1} << 22U;
// More than this along a tensor's side are pixels, not channels.
constexpr int kMostColours = 4;
// No scale is so small that a training value lies further out than this.
constexpr double kFurthest = 10;

struct Signal {
  RowLayout layout;
  std::vector<const Column*> columns{};
  bool channels_first = false;
  // It was given as a signal, and its values are alike.
  bool declared = false;
};

// Height, width and channels. One side alone is a spectrum's.
std::vector<int32_t> ThreeSides(std::vector<int32_t> shape) {
  if (shape.size() == 1) {
    shape.insert(shape.begin(), 1);
  }
  shape.resize(3, 1);
  return shape;
}

absl::StatusOr<Signal> FindSignal(const RowRequest& request) {
  ASSIGN_OR_RETURN(const Index width, Design::Width(request.features, kMostInputs));
  const Column* widest = *std::ranges::max_element(request.features, {}, &Column::width);
  Signal signal = {.layout = {.others = width},
                   .declared = widest->width() > 1 || !request.signal.shape().empty()};
  if (!signal.declared && !request.needs_signal) {
    return signal;
  }
  std::ranges::copy_if(request.features, std::back_inserter(signal.columns), [&](const Column* c) {
    return widest->width() > 1 ? c == widest : !c->is_text();
  });
  if (signal.columns.empty()) {
    return InvalidArgument(
        "features: every column holds text; give an image or a spectrum, as a tensor or as numeric "
        "columns");
  }
  const int32_t count = widest->width() * signal.columns.size();
  std::vector<int32_t> shape(request.signal.shape().begin(), request.signal.shape().end());
  if (shape.empty()) {
    shape = widest->width() > 1 ? widest->shape : std::vector{count};
    signal.channels_first =
        shape.size() == 3 && shape[0] <= kMostColours && shape[2] > kMostColours;
    std::rotate(shape.begin(), shape.begin() + (signal.channels_first ? 1 : 0), shape.end());
  }
  if (shape.size() > 3 ||
      std::accumulate(shape.begin(), shape.end(), 1.0, std::multiplies()) != count) {
    return InvalidArgument(
        "option shape: [%s] does not describe the %d numbers in each row; give their length, or "
        "their height, width and any channels",
        absl::StrJoin(shape, ", "), count);
  }
  // Steps with a few readings each are a spectrum with channels, not a very narrow image.
  if (shape.size() == 2 && shape[1] <= kMostColours && shape[0] > shape[1] &&
      request.signal.shape().empty()) {
    shape.insert(shape.begin(), 1);
  }
  shape = ThreeSides(std::move(shape));
  signal.layout = {{shape[0], shape[1]}, shape[2], width - count};
  return signal;
}

// The design's columns, with the signal's first and its channels last.
std::vector<int32_t> OrderOf(const Design& design, const Signal& signal) {
  absl::flat_hash_set<std::string> names;
  for (const Column* column : signal.columns) {
    names.insert(column->name);
  }
  std::vector<int32_t> order(design.width());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_partition(order, [&](int32_t column) {
    return names.contains(design.encoder().inputs()[design.columns()[column].input].name);
  });
  if (signal.channels_first) {
    const RowLayout& layout = signal.layout;
    Eigen::MatrixXi::Map(order.data(), layout.channels, layout.extent.pixels()) =
        Eigen::MatrixXi::Map(order.data(), layout.extent.pixels(), layout.channels)
            .transpose()
            .eval();
  }
  return order;
}

// The least and greatest value of each of the design's columns.
std::pair<Eigen::ArrayXd, Eigen::ArrayXd> RangesOf(const Design& design,
                                                   const MatchedInputs& rows) {
  constexpr Index kTasks = 8;
  const Index block = std::max<Index>((Index{1} << 16U) / design.width(), 1);
  Matrix lows = Matrix::Zero(design.width(), kTasks);
  Matrix highs = lows;
  ParallelFor(kTasks, [&](Index task) {
    for (Index begin = task * block; begin < rows.rows(); begin += kTasks * block) {
      Matrix values(std::min(block, rows.rows() - begin), design.width());
      design.Fill(rows, begin, values);
      lows.col(task) = lows.col(task).cwiseMin(values.colwise().minCoeff().transpose());
      highs.col(task) = highs.col(task).cwiseMax(values.colwise().maxCoeff().transpose());
    }
  });
  return {lows.rowwise().minCoeff(), highs.rowwise().maxCoeff()};
}

// Of one of the network's inputs, in the user's units.
struct Statistics {
  double mean;
  double deviation;
  double low;
  double high;
};

// One scale for each channel. An image has one centre too; a spectrum keeps a centre for each
// point, which removes the baseline that all the rows share.
void PoolChannels(const RowLayout& layout, const std::vector<Statistics>& all,
                  std::vector<Spread>& spreads) {
  const Index pixels = layout.extent.pixels();
  for (Index channel = 0; channel < layout.channels; ++channel) {
    Vector means(pixels);
    double variance = 0;
    for (Index pixel = 0; pixel < pixels; ++pixel) {
      const Statistics& own = all[pixel * layout.channels + channel];
      means[pixel] = own.mean;
      variance += own.deviation * own.deviation / pixels;
    }
    const Spread between = Spread::Of(means);
    variance += layout.is_image() && !between.constant ? between.scale * between.scale : 0;
    for (Index pixel = 0; pixel < pixels; ++pixel) {
      spreads[pixel * layout.channels + channel] = {
          layout.is_image() ? between.centre : means[pixel],
          variance > 0 ? std::sqrt(variance) : between.scale, false};
    }
  }
}

void WarnOfDoubtfulShape(const Signal& signal, std::vector<std::string>& warnings) {
  constexpr int kSmallestSide = 8;
  const Index side = std::lround(std::sqrt(signal.layout.signal()));
  if (!signal.declared && side >= kSmallestSide && side * side == signal.layout.signal()) {
    warnings.push_back(absl::StrFormat(
        "the %d numeric columns were read as a spectrum; if they are an image, set shape to %d,%d",
        side * side, side, side));
  }
  const auto [height, width] = signal.layout.extent;
  if (signal.layout.is_image() && width >= kSmallestSide && width > height &&
      width == signal.layout.channels) {
    warnings.push_back(absl::StrFormat(
        "the images were read as %d x %d in %d channels; if they are %d x %d, put their channels "
        "last",
        height, width, width, width, width));
  }
}

// Scales each column with outliers by its ordinary values, and returns their places in `spreads`.
std::vector<int32_t> Tame(const RowRequest& request, const Design& design,
                          const std::vector<int32_t>& order, Index first,
                          std::vector<Spread>& spreads, std::vector<std::string>& warnings) {
  std::vector<int32_t> tamed;
  std::string example;
  for (Index i = first; i < design.width() && request.only_read; ++i) {
    const Column& column =
        *request.table->Find(design.encoder().inputs()[design.columns()[order[i]].input].name);
    const std::optional<Outliers> found = FindOutliers(column, spreads[i].scale);
    if (!found || spreads[i].constant ||
        std::ranges::any_of(request.targets, [&](const Column* target) {
          return FollowsExtremes(*target, column, *found);
        })) {
      continue;
    }
    spreads[i] = {found->centre, found->scale, false};
    tamed.push_back(i);
    example = absl::StrFormat("%g in %s", found->extreme, Quoted(column.name));
  }
  if (!tamed.empty()) {
    warnings.push_back(absl::StrFormat(
        "%s values far from the rest, such as %s, so those are read on a log scale; if they stand "
        "for gaps, leave them blank",
        tamed.size() == 1 ? "a column has" : absl::StrFormat("%d columns have", tamed.size()),
        example));
  }
  return tamed;
}

}  // namespace

absl::StatusOr<RowLayout> RowCoder::LayoutOf(const RowRequest& request) {
  ASSIGN_OR_RETURN(const Signal signal, FindSignal(request));
  return signal.layout;
}

absl::StatusOr<RowCoder> RowCoder::Fit(const RowRequest& request,
                                       std::vector<std::string>& warnings) {
  ASSIGN_OR_RETURN(const Signal signal, FindSignal(request));
  WarnOfDoubtfulShape(signal, warnings);
  std::vector<std::string> of_columns;
  ASSIGN_OR_RETURN(const Design design,
                   Design::Fit(request.features, Scaling::kStandard, of_columns));
  // A pixel that never changes is nothing to remark on.
  std::ranges::copy_if(of_columns, std::back_inserter(warnings), [&](const std::string& warning) {
    return signal.columns.size() < 2 || !signal.declared || !absl::StrContains(warning, "constant");
  });
  ASSIGN_OR_RETURN(const MatchedInputs rows, design.Match(*request.table, of_columns));
  const auto [lows, highs] = RangesOf(design, rows);
  const std::vector<int32_t> order = OrderOf(design, signal);

  std::vector<Statistics> statistics;
  std::vector<Spread> spreads;
  for (const int32_t column : order) {
    const EncodedInput& input = design.encoder().inputs()[design.columns()[column].input];
    const double reach = std::max(-lows[column], highs[column]);
    // A standardised column that varies reaches at least 1.
    const bool constant = !input.categorical && reach < 1e-3;
    statistics.push_back({input.centre, constant ? 0 : input.scale,
                          input.centre + lows[column] * input.scale,
                          input.centre + highs[column] * input.scale});
    spreads.push_back({input.centre, input.scale * std::max(reach / kFurthest, 1.0), constant});
  }
  if (signal.declared) {
    PoolChannels(signal.layout, statistics, spreads);
  }

  const std::vector<int32_t> tamed =
      Tame(request, design, order, signal.layout.signal(), spreads, warnings);

  state::RowCoder state;
  state.mutable_tamed()->Add(tamed.begin(), tamed.end());
  *state.mutable_design() = design.Save();
  state::Encoder& encoder = *state.mutable_design()->mutable_encoder();
  state.set_height(signal.layout.extent.height);
  state.set_width(signal.layout.extent.width);
  state.set_channels(signal.layout.channels);
  state.mutable_order()->Add(order.begin(), order.end());
  for (size_t i = 0; i < order.size(); ++i) {
    const Index input = design.columns()[order[i]].input;
    encoder.set_centres(input, spreads[i].centre);
    encoder.set_scales(input, spreads[i].scale);
    state.add_lows((statistics[i].low - spreads[i].centre) / spreads[i].scale);
    state.add_highs((statistics[i].high - spreads[i].centre) / spreads[i].scale);
    if (spreads[i].constant && request.only_read) {
      state.add_ignored(i);
    }
  }
  return Load(std::move(state));
}

absl::StatusOr<RowCoder> RowCoder::Load(state::RowCoder state) {
  RowCoder coder;
  ASSIGN_OR_RETURN(coder.design_, Design::Load(state.design()));
  const Index width = coder.design_.width();
  const auto within = [width](int32_t column) { return column >= 0 && column < width; };
  const auto [least, most] = std::minmax({state.height(), state.width(), state.channels()});
  const double signal = static_cast<double>(state.height()) * state.width() * state.channels();
  const bool sized = state.order_size() == width && state.lows_size() == width &&
                     state.highs_size() == width && signal <= width &&
                     (least > 0 || (least == 0 && most == 0));
  if (!sized || !std::ranges::all_of(state.order(), within) ||
      !std::ranges::all_of(state.ignored(), within) ||
      !std::ranges::all_of(state.tamed(), within)) {
    return absl::DataLossError("its layout of the inputs is damaged");
  }
  coder.layout_ = {
      {state.height(), state.width()}, state.channels(), width - static_cast<Index>(signal)};
  coder.lone_tensor_ = coder.inputs().size() == 1 && !coder.inputs()[0].shape().empty() &&
                       state.ignored().empty() && state.tamed().empty() &&
                       std::ranges::is_sorted(state.order());
  coder.state_ = std::move(state);
  return coder;
}

absl::StatusOr<MatchedInputs> RowCoder::Match(const Table& table,
                                              std::vector<std::string>& warnings) const {
  ASSIGN_OR_RETURN(MatchedInputs matched, design_.Match(table, warnings));
  const auto sides = [](const auto& shape) {
    std::vector<int32_t> longer(shape.begin(), shape.end());
    std::erase(longer, 1);
    return longer;
  };
  for (const v1::ColumnSchema& input : inputs()) {
    const Column* column = input.shape_size() > 1 ? table.Find(input.name()) : nullptr;
    if (column != nullptr &&
        std::min(sides(column->shape).size(), sides(input.shape()).size()) > 1 &&
        sides(column->shape) != sides(input.shape())) {
      return InvalidArgument("column %s has shape [%s], but the model needs [%s]; reorder its axes",
                             Quoted(input.name()), absl::StrJoin(column->shape, ", "),
                             absl::StrJoin(input.shape(), ", "));
    }
  }
  return matched;
}

absl::Status RowCoder::CheckShape(const v1::SignalOptions& signal) const {
  const std::vector own = {state_.height(), state_.width(), state_.channels()};
  return signal.shape().empty() || ThreeSides({signal.shape().begin(), signal.shape().end()}) == own
             ? absl::OkStatus()
             : InvalidArgument("option shape: start_from has another; leave it out, or fit afresh");
}

void RowCoder::Fill(const MatchedInputs& rows, Index begin, Index count, float* out) const {
  constexpr Index kBlock = 32;
  const Index width = design_.width();
  const int32_t* order = state_.order().data();
  if (lone_tensor_) {
    const state::Encoder& encoder = state_.design().encoder();
    const double* centres = encoder.centres().data();
    const double* scales = encoder.scales().data();
    for (Index row = begin; row < begin + count; ++row, out += width) {
      const double* given = rows.inputs()[0].numbers + row * width;
      for (Index i = 0; i < width; ++i) {
        const auto value = static_cast<float>((given[i] - centres[i]) / scales[i]);
        out[i] = std::isnan(value) ? 0 : value;
      }
    }
    return;
  }
  Matrix block(std::min(kBlock, count), width);
  for (Index first = 0; first < count; first += kBlock) {
    const Index size = std::min(kBlock, count - first);
    design_.Fill(rows, begin + first, block.topRows(size));
    for (const int32_t i : state_.tamed()) {
      auto values = block.col(order[i]).head(size);
      values = values.unaryExpr([](double x) { return std::asinh(x); });
    }
    for (Index row = 0; row < size; ++row, out += width) {
      for (Index i = 0; i < width; ++i) {
        out[i] = static_cast<float>(block(row, order[i]));
      }
      for (const int32_t i : state_.ignored()) {
        out[i] = 0;
      }
    }
  }
}

Matrix RowCoder::Decode(const float* values, Index count) const {
  Matrix rows = Matrix::Zero(count, design_.width());
  const auto given = autodiff::RowMatrix<float>::Map(values, count, design_.width());
  for (Index i = 0; i < design_.width(); ++i) {
    rows.col(state_.order(i)) = given.col(i).cast<double>();
  }
  return design_.Decode(rows);
}

std::vector<int32_t> RowCoder::DecodedShape() const {
  if (inputs().size() == 1 && !inputs()[0].shape().empty()) {
    return {inputs()[0].shape().begin(), inputs()[0].shape().end()};
  }
  return {static_cast<int32_t>(design_.encoder().inputs().size())};
}

int64_t RowCoderBytes(const state::RowCoder& state) {
  // The encoder and the design each keep a name and a few numbers for each input.
  constexpr int64_t kPerInput = 160;
  const state::Encoder& encoder = state.design().encoder();
  size_t longest = 0;
  for (const v1::ColumnSchema& input : encoder.inputs()) {
    longest = std::max(longest, input.name().size());
  }
  return 4 * state.SpaceUsedLong() +
         (kPerInput + 2 * longest) * (encoder.centres_size() + state.design().shares_size());
}

}  // namespace leadline::network
