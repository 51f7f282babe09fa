#include "core/analysis/recalibrated_model.h"

#include <google/protobuf/io/coded_stream.h>

#include <algorithm>
#include <optional>

#include "core/analysis/correction.h"
#include "core/base/parallel.h"
#include "core/base/status.h"
#include "core/model/classifier.h"
#include "core/model/query.h"
#include "core/model/schema.h"

namespace leadline::analysis {
namespace {

using google::protobuf::io::CodedInputStream;
using google::protobuf::io::CodedOutputStream;

constexpr std::string_view kMagic("\0RECALIB", 8);
constexpr size_t kHeaderBytes = kMagic.size() + sizeof(uint32_t);

Column* FindOutput(Reply& reply, std::string_view name) {
  const auto found = std::ranges::find(reply.columns, name, &Column::name);
  return found == reply.columns.end() ? nullptr : &*found;
}

class RecalibratedModel : public Model {
 public:
  RecalibratedModel(std::shared_ptr<const Model> base, state::Correction correction)
      : base_(std::move(base)), correction_(std::move(correction)), schema_(base_->schema()) {
    for (v1::OutputSchema& output : *schema_.mutable_outputs()) {
      if (output.name() == kScores) {
        output.set_help("Each class's score, before recalibration.");
      }
    }
    // Shapley values of probabilities would no longer add up to them.
    if (!schema_.classes().empty() && !HasOutput(schema_, kScores)) {
      auto& outputs = *schema_.mutable_outputs();
      outputs.erase(std::remove_if(outputs.begin(), outputs.end(),
                                   [](const auto& output) { return output.name() == kShapley; }),
                    outputs.end());
    }
  }

  [[nodiscard]] const std::shared_ptr<const Model>& base() const { return base_; }
  [[nodiscard]] const state::Correction& correction() const { return correction_; }

  [[nodiscard]] const v1::ModelSchema& schema() const final { return schema_; }
  [[nodiscard]] int64_t bytes() const final {
    return base_->bytes() + correction_.SpaceUsedLong() + schema_.SpaceUsedLong();
  }
  [[nodiscard]] std::vector<int32_t> Shape(const std::string& output, int64_t rows) const final {
    return base_->Shape(output, rows);
  }

  [[nodiscard]] double RowWork() const final { return base_->RowWork(); }
  [[nodiscard]] absl::StatusOr<std::shared_ptr<const Model>> With(
      const v1::QueryOptions& options) const final {
    ASSIGN_OR_RETURN(std::shared_ptr<const Model> configured, base_->With(options));
    return Recalibrate(std::move(configured), correction_);
  }

  [[nodiscard]] std::string Save() const final {
    std::string saved(kMagic);
    saved.resize(kHeaderBytes);
    CodedOutputStream::WriteLittleEndian32ToArray(
        correction_.ByteSizeLong(), reinterpret_cast<uint8_t*>(&saved[kMagic.size()]));
    correction_.AppendToString(&saved);
    return saved + base_->Save();
  }

  // The correction needs one output, which is added for as long as it takes.
  absl::Status Predict(const Table& table, const Context& context, Reply& reply) const final {
    const std::string needed = schema_.classes().empty() ? kPrediction : kProbabilities;
    const size_t asked = reply.columns.size();
    if (FindOutput(reply, needed) == nullptr) {
      reply.columns.push_back({.name = needed, .shape = Shape(needed, table.rows())});
    }
    RETURN_IF_ERROR(base_->Predict(table, context, reply));
    Correct(FindOutput(reply, needed)->numbers, reply);
    reply.columns.resize(asked);
    return absl::OkStatus();
  }

 private:
  virtual void Correct(std::vector<double>& needed, Reply& reply) const = 0;

  std::shared_ptr<const Model> base_;
  state::Correction correction_;
  v1::ModelSchema schema_;
};

class RecalibratedClassifier final : public RecalibratedModel {
 public:
  using RecalibratedModel::RecalibratedModel;

  absl::Status Sample(const Table& table, const Draws& draws, const Context& context,
                      Reply& reply) const override {
    constexpr int64_t kRowsPerStream = 256;
    ASSIGN_OR_RETURN(Reply chances, PredictIndexes(*this, table, {kProbabilities}, context));
    reply.warnings = std::move(chances.warnings);
    reply.columns[0].numbers.resize(table.rows() * draws.count);
    const auto by_row = Matrix::Map(chances.columns[0].numbers.data(), classes(), table.rows());
    ParallelBlocks(table.rows(), kRowsPerStream, [&](int64_t begin, int64_t count) {
      DrawClasses(by_row.middleCols(begin, count), begin, context, reply.columns[0]);
    });
    return context.Check();
  }

 private:
  [[nodiscard]] int classes() const { return schema().classes_size(); }

  void Correct(std::vector<double>& probabilities, Reply& reply) const override {
    Column* prediction = FindOutput(reply, kPrediction);
    CorrectClasses(correction(), classes(), probabilities,
                   prediction == nullptr ? std::span<double>() : prediction->numbers);
  }
};

class RecalibratedRegression final : public RecalibratedModel {
 public:
  using RecalibratedModel::RecalibratedModel;

  absl::Status Sample(const Table& table, const Draws& draws, const Context& context,
                      Reply& reply) const override {
    RETURN_IF_ERROR(base()->Sample(table, draws, context, reply));
    ASSIGN_OR_RETURN(const Reply centres, PredictIndexes(*base(), table, {kPrediction}, context));
    for (int target = 0; target < targets(); ++target) {
      std::vector<double>& drawn = reply.columns[target].numbers;
      for (size_t i = 0; i < drawn.size(); ++i) {
        const double centre = centres.columns[0].numbers[i / draws.count * targets() + target];
        drawn[i] = centre + correction().temperatures(target) * (drawn[i] - centre);
      }
    }
    return absl::OkStatus();
  }

 private:
  [[nodiscard]] int targets() const { return schema().targets_size(); }

  void Correct(std::vector<double>& centres, Reply& reply) const override {
    for (Column& column : reply.columns) {
      const bool bound = column.name == "lower" || column.name == "upper";
      const bool squared = column.name == "covariance";
      if (!bound && !squared && column.name != kStd && column.name != "latent_std") {
        continue;
      }
      const int64_t per_target = std::max<int64_t>(column.width() / targets(), 1);
      for (size_t i = 0; i < column.numbers.size(); ++i) {
        const double factor = correction().temperatures(i / per_target % targets());
        const double centre = bound ? centres[i / per_target] : 0;
        column.numbers[i] = centre + factor * (squared ? factor : 1) * (column.numbers[i] - centre);
      }
    }
  }
};

struct SavedParts {
  std::optional<std::string_view> correction;
  std::string_view base;
};

absl::StatusOr<SavedParts> PartsOf(std::string_view saved) {
  if (saved.size() < kHeaderBytes || !saved.starts_with(kMagic)) {
    return SavedParts{std::nullopt, saved};
  }
  uint32_t size = 0;
  CodedInputStream::ReadLittleEndian32FromArray(
      reinterpret_cast<const uint8_t*>(&saved[kMagic.size()]), &size);
  if (size > saved.size() - kHeaderBytes) {
    return absl::DataLossError("the saved model is damaged: it is cut short");
  }
  return SavedParts{saved.substr(kHeaderBytes, size), saved.substr(kHeaderBytes + size)};
}

}  // namespace

bool StatesConfidence(const Model& model) {
  const v1::ModelSchema& schema = model.schema();
  const auto has = [&](const char* output, int64_t width) {
    return HasOutput(schema, output) && OutputWidth(model, output) == width;
  };
  if (TaskOf(schema) == Task::kClassification) {
    return schema.classes_size() > 1 && has(kProbabilities, schema.classes_size());
  }
  return has(kPrediction, schema.targets_size()) && has(kStd, schema.targets_size());
}

absl::StatusOr<std::shared_ptr<const Model>> Recalibrate(std::shared_ptr<const Model> base,
                                                         const state::Correction& correction) {
  if (!StatesConfidence(*base)) {
    return absl::DataLossError("the saved model is damaged: it has nothing to recalibrate");
  }
  RETURN_IF_ERROR(CheckCorrection(correction, base->schema()));
  if (base->schema().classes().empty()) {
    return std::make_shared<RecalibratedRegression>(std::move(base), correction);
  }
  return std::make_shared<RecalibratedClassifier>(std::move(base), correction);
}

std::shared_ptr<const Model> Uncorrected(std::shared_ptr<const Model> model,
                                         state::Correction& correction) {
  if (const auto* recalibrated = dynamic_cast<const RecalibratedModel*>(model.get())) {
    correction = recalibrated->correction();
    return recalibrated->base();
  }
  return model;
}

absl::StatusOr<int64_t> EstimateLoad(const Learner& learner, std::string_view saved) {
  // An empty curve is two bytes, and about this many times as large in memory, twice over.
  constexpr int64_t kGrowth = 100;
  ASSIGN_OR_RETURN(const SavedParts parts, PartsOf(saved));
  ASSIGN_OR_RETURN(const int64_t bytes, learner.EstimateLoad(parts.base));
  return bytes + kGrowth * parts.correction.value_or("").size();
}

absl::StatusOr<std::shared_ptr<const Model>> Load(const Learner& learner, std::string_view saved,
                                                  const Context& context) {
  ASSIGN_OR_RETURN(const SavedParts parts, PartsOf(saved));
  ASSIGN_OR_RETURN(std::shared_ptr<const Model> base, learner.Load(parts.base, context));
  if (!parts.correction) {
    return base;
  }
  state::Correction correction;
  if (!correction.ParseFromArray(parts.correction->data(), parts.correction->size())) {
    return absl::DataLossError("the saved model is damaged: its recalibration cannot be parsed");
  }
  return Recalibrate(std::move(base), correction);
}

}  // namespace leadline::analysis
