#include "core/kernel_machine/space.h"

#include <algorithm>
#include <cmath>

#include "core/base/parallel.h"
#include "core/base/status.h"
#include "core/kernel_machine/shared_scales.h"

namespace leadline::kernel_machine {
namespace {

absl::StatusOr<std::vector<const Column*>> FreeTexts(const TrainingData& data,
                                                     const SpaceOptions& options) {
  std::vector<const Column*> texts;
  for (const std::string& name : options.text) {
    ASSIGN_OR_RETURN(const Column* column, data.table->Get(name));
    if (!column->is_text() || std::ranges::count(data.features, column) == 0) {
      return InvalidArgument("column %s must be an input that holds text", Quoted(name));
    }
    if (options.max_words == 0) {
      return InvalidArgument("max_words is 0, so no words can be counted; raise it");
    }
    texts.push_back(column);
  }
  if (texts.empty() && options.max_words > 0) {
    std::ranges::copy_if(data.features, std::back_inserter(texts),
                         [](const Column* column) { return ReadsAsSentences(*column); });
  }
  return texts;
}

// Free lengthscales put two random points about 2 apart, which for an RBF on standardised columns
// is the usual gamma of 1 / inputs. A tensor or a text counts as at most a few columns, or it would
// drown the rest.
Vector ChooseValues(const Kernel& kernel, const std::vector<EncodedInput>& inputs) {
  constexpr double kMostColumns = 10;
  absl::flat_hash_map<std::string, double> widths;
  for (const EncodedInput& input : inputs) {
    widths[input.name] += 1;
  }
  const auto share = [&](const Hyperparameter& lengthscale) {
    return std::min(1.0, kMostColumns / widths[inputs[lengthscale.input].name]);
  };
  const std::vector<Hyperparameter>& parameters = kernel.parameters();
  const auto is_length = [&](size_t i) {
    return i < parameters.size() && parameters[i].role == Hyperparameter::Role::kLengthscale;
  };
  Vector values(parameters.size());
  double columns = 0;
  for (size_t i = 0; i < parameters.size(); ++i) {
    values[i] = parameters[i].typical;
    if (!is_length(i)) {
      columns = 0;
      continue;
    }
    // A term's lengthscales lie side by side.
    if (columns == 0) {
      for (size_t k = i; is_length(k); ++k) {
        columns += share(parameters[k]);
      }
    }
    values[i] = std::clamp(std::sqrt(columns / 2 / share(parameters[i])), parameters[i].low,
                           parameters[i].high);
  }
  return values;
}

}  // namespace

absl::StatusOr<Space> Space::Fit(const TrainingData& data, const SpaceOptions& options,
                                 std::vector<std::string>& warnings) {
  const auto texts = FreeTexts(data, options);
  RETURN_IF_ERROR(Within("option text", texts.status()));
  state::KernelSpace state;
  state.set_kernel(options.kernel);
  std::vector<const Column*> others;
  for (const Column* column : data.features) {
    if (std::ranges::count(*texts, column) == 0) {
      others.push_back(column);
      continue;
    }
    state::Vocabulary& vocabulary = *state.add_vocabularies();
    vocabulary = FitVocabulary(*column, options.max_words, options.normalize_words);
    if (vocabulary.words().empty()) {
      return InvalidArgument("column %s has no words to count; name the other columns in features",
                             Quoted(column->name));
    }
    if (options.scaling == "none") {
      vocabulary.set_scale(1);
    }
  }
  if (!others.empty()) {
    const Scaling scaling = options.scaling == "none" ? Scaling::kNone : Scaling::kStandard;
    ASSIGN_OR_RETURN(Encoder encoder, Encoder::Fit(others, warnings, scaling));
    if (options.scaling == "auto") {
      ASSIGN_OR_RETURN(encoder, WithSharedScales(encoder, *data.table));
    }
    *state.mutable_encoder() = encoder.state();
  }
  absl::StatusOr<Space> space = Parse(std::move(state));
  RETURN_IF_ERROR(Within("option kernel", space.status()));
  space->values_ = ChooseValues(space->kernel_, space->inputs_);
  space->state_.mutable_hyperparameters()->Add(space->values_.begin(), space->values_.end());
  return space;
}

absl::StatusOr<Space> Space::Parse(state::KernelSpace state) {
  Space space;
  if (state.has_encoder()) {
    ASSIGN_OR_RETURN(space.encoder_, Encoder::Load(state.encoder()));
    space.inputs_ = space.encoder_->inputs();
  }
  for (const state::Vocabulary& vocabulary : state.vocabularies()) {
    if (vocabulary.words().empty() || !std::isfinite(vocabulary.scale()) ||
        vocabulary.scale() <= 0) {
      return absl::DataLossError("a vocabulary is not valid");
    }
    space.counters_.emplace_back(vocabulary);
    space.inputs_.insert(space.inputs_.end(), vocabulary.words_size(),
                         {.name = vocabulary.column(), .scale = vocabulary.scale()});
  }
  ASSIGN_OR_RETURN(space.kernel_, Kernel::Parse(state.kernel(), space.inputs_, 1));
  space.state_ = std::move(state);
  return space;
}

absl::StatusOr<Space> Space::Load(state::KernelSpace state) {
  const Vector values = Vector::Map(state.hyperparameters().data(), state.hyperparameters_size());
  ASSIGN_OR_RETURN(Space space, Parse(std::move(state)));
  RETURN_IF_ERROR(CountInputs(space.Schemas()).status());
  if (space.width() == 0 || !space.kernel_.Allows(values)) {
    return absl::DataLossError("its kernel's values are not valid");
  }
  space.values_ = values;
  return space;
}

InputSchemas Space::Schemas() const {
  InputSchemas schemas = state_.encoder().inputs();
  for (const state::Vocabulary& vocabulary : state_.vocabularies()) {
    v1::ColumnSchema& schema = *schemas.Add();
    schema.set_name(vocabulary.column());
    schema.set_type(v1::COLUMN_TYPE_TEXT);
  }
  return schemas;
}

std::vector<Index> Space::Categories() const {
  std::vector<Index> categories(width());
  Index i = 0;
  for (const v1::ColumnSchema& schema : state_.encoder().inputs()) {
    categories[i] = schema.type() == v1::COLUMN_TYPE_TEXT ? schema.levels_size() + 1 : 0;
    i += Column{.shape = {schema.shape().begin(), schema.shape().end()}}.width();
  }
  return categories;
}

absl::StatusOr<Space::Rows> Space::Match(const Table& table,
                                         std::vector<std::string>& warnings) const {
  Rows rows;
  if (encoder_) {
    ASSIGN_OR_RETURN(rows.encoded, encoder_->Match(table, warnings));
  }
  for (const state::Vocabulary& vocabulary : state_.vocabularies()) {
    ASSIGN_OR_RETURN(const Column* column, table.Get(vocabulary.column()));
    if (column->width() != 1) {
      return InvalidArgument("column %s has %d values in each row, but the model needs text",
                             Quoted(column->name), column->width());
    }
    rows.texts.push_back(column);
  }
  return rows;
}

void Space::Fill(const Rows& rows, Index begin, MatrixView out) const {
  Index at = 0;
  for (; rows.encoded && at < rows.encoded->inputs().size(); ++at) {
    const InputValues& values = rows.encoded->inputs()[at];
    if (values.categorical()) {
      out.col(at) = Eigen::VectorXi::Map(values.categories + begin, out.rows()).cast<double>();
    } else {
      inputs_[at].Standardise(values, begin, out.col(at));
    }
  }
  for (size_t i = 0; i < counters_.size(); ++i) {
    counters_[i].Fill(*rows.texts[i], begin, out.middleCols(at, counters_[i].width()));
    at += counters_[i].width();
  }
}

absl::StatusOr<Matrix> Space::Points(const Table& table, std::vector<std::string>& warnings) const {
  constexpr Index kBlock = 1024;
  ASSIGN_OR_RETURN(const Rows rows, Match(table, warnings));
  Matrix points(table.rows(), width());
  ParallelBlocks(table.rows(), kBlock, [&](Index begin, Index count) {
    Fill(rows, begin, points.middleRows(begin, count));
  });
  return points;
}

}  // namespace leadline::kernel_machine
