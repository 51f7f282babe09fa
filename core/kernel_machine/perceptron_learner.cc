// The kernel perceptron (Aizerman, Braverman and Rozonoer, 1964), averaged as by Freund and
// Schapire (1999), with one perceptron for each class against the rest.
#include <algorithm>
#include <numeric>

#include "core/base/stage.h"
#include "core/base/status.h"
#include "core/kernel_machine/kernel_cache.h"
#include "core/kernel_machine/learners.h"
#include "core/kernel_machine/training.h"

namespace leadline::kernel_machine {
namespace {

constexpr Layout kLayout = state::KernelMachine::ONE_VS_ALL;

// Whether a row is on the positive side of a decision, as 1 or -1.
double SideOf(const TrainingData& data, int32_t row, int decision) {
  return data.labels[row] == (data.classes() == 2 ? 1 : decision) ? 1 : -1;
}

// The perceptrons' weights, without their biases, as they stand and as they will be kept.
class Form {
 public:
  virtual ~Form() = default;

  // Each perceptron's sum at the first of the rows to come.
  virtual void Visit(std::span<const int32_t> coming, const Vector& biases, Vector& sums) = 0;
  // Adds that row to a perceptron `step` times, and `kept` times to what will be kept.
  virtual void Add(int32_t row, int decision, double step, double kept) = 0;
  [[nodiscard]] virtual state::Decision Kept(int decision, double bias) const = 0;
  // What a bias moves by, for each unit of a step.
  [[nodiscard]] virtual double BiasStep() const { return 1; }
};

// Keeps every row's sums up to date, so a visit is free and a mistake costs one kernel row.
class DualForm final : public Form {
 public:
  DualForm(const TrainingData& data, KernelCache& cache, int decisions)
      : data_(data),
        cache_(cache),
        sums_(Matrix::Zero(cache.points().count(), decisions)),
        kept_(sums_) {}

  // Kernel rows are quicker to make together, so those of the next likely mistakes come too.
  void Visit(std::span<const int32_t> coming, const Vector& biases, Vector& sums) override {
    constexpr size_t kTogether = 4;
    constexpr size_t kFurthest = 256;
    const auto needed = [&](int32_t row) {
      bool wrong = false;
      for (int d = 0; d < biases.size(); ++d) {
        wrong |= SideOf(data_, row, d) * (sums_(row, d) + biases[d]) <= 0;
      }
      return wrong && !cache_.Has(row);
    };
    sums = sums_.row(coming[0]);
    if (needed(coming[0])) {
      std::vector<int32_t> rows;
      for (size_t i = 0; i < std::min(coming.size(), kFurthest) && rows.size() < kTogether; ++i) {
        if (needed(coming[i])) {
          rows.push_back(coming[i]);
        }
      }
      cache_.Fetch(rows);
    }
  }

  void Add(int32_t row, int decision, double step, double kept) override {
    cache_.AddRows({&row, 1}, {&step, 1}, sums_.col(decision));
    kept_(row, decision) += kept;
  }

  [[nodiscard]] state::Decision Kept(int decision, double bias) const override {
    return SparseDecision(kept_.col(decision), {}, bias);
  }

 private:
  const TrainingData& data_;
  KernelCache& cache_;
  Matrix sums_;
  Matrix kept_;
};

// For a linear kernel, a weight for each feature. It makes the same mistakes as the dual form.
class PrimalForm final : public Form {
 public:
  // `points` has a column for each.
  PrimalForm(const PrimalFeatures& features, const Matrix& points, int decisions)
      : features_(features),
        points_(points),
        weights_(Matrix::Zero(features.count(), decisions)),
        kept_(weights_) {}

  void Visit(std::span<const int32_t> coming, const Vector& /*biases*/, Vector& sums) override {
    features_.Fill(points_.col(coming[0]).data(), 1, visited_);
    for (int d = 0; d < sums.size(); ++d) {
      sums[d] = visited_.Dot(weights_.col(d).data());
    }
  }

  void Add(int32_t /*row*/, int decision, double step, double kept) override {
    visited_.AddTo(weights_.col(decision).data(), step);
    visited_.AddTo(kept_.col(decision).data(), kept);
  }

  [[nodiscard]] state::Decision Kept(int decision, double bias) const override {
    state::Decision kept;
    kept.mutable_coefficients()->Add(kept_.col(decision).begin(), kept_.col(decision).end());
    kept.set_bias(bias);
    return kept;
  }

  [[nodiscard]] double BiasStep() const override { return 1 + features_.constant(); }

 private:
  const PrimalFeatures& features_;
  const Matrix& points_;
  Matrix weights_;
  Matrix kept_;
  PrimalFeatures::Point visited_;
};

struct Passes {
  Decisions decisions;
  // The share of the rows on which some perceptron erred, in each pass.
  std::vector<double> mistakes;
};

// Trains on the rows that `fold` does not hold out.
absl::StatusOr<Passes> RunPasses(const Training& training, int fold,
                                 const v1::KernelPerceptronOptions& options, const Context& context,
                                 Form& form) {
  constexpr size_t kRowsPerCheck = 128;
  std::vector<int32_t> order;
  for (int32_t row = 0; row < training.points.rows(); ++row) {
    if (training.folds.of_row[row] != fold) {
      order.push_back(row);
    }
  }
  const int decisions = CountDecisions(kLayout, training.data.classes());
  Vector biases = Vector::Zero(decisions);
  Vector kept_biases = biases;
  Vector sums = biases;
  Random random = context.Stream("order", fold);
  Passes passes;
  double last = 1;
  for (int epoch = 0; epoch < options.epochs() && last > 0; ++epoch) {
    if (options.shuffle()) {
      std::shuffle(order.begin(), order.end(), random.engine());
    }
    int64_t mistakes = 0;
    for (size_t i = 0; i < order.size(); ++i) {
      const double done = (epoch + 1.0 * i / order.size()) / options.epochs();
      RETURN_IF_ERROR(i % kRowsPerCheck == 0 ? context.Step(done, last) : absl::OkStatus());
      form.Visit(std::span(order).subspan(i), biases, sums);
      bool wrong = false;
      for (int d = 0; d < decisions; ++d) {
        if (const double side = SideOf(training.data, order[i], d);
            side * (sums[d] + biases[d]) <= 0) {
          // In the average, a step counts for as long as it is in force.
          const double step = side * training.weights[order[i]];
          const double kept = options.averaged() ? step * (1 - done) : step;
          form.Add(order[i], d, step, kept);
          biases[d] += step * form.BiasStep();
          kept_biases[d] += kept * form.BiasStep();
          wrong = true;
        }
      }
      mistakes += wrong ? 1 : 0;
    }
    last = passes.mistakes.emplace_back(1.0 * mistakes / order.size());
  }
  for (int d = 0; d < decisions; ++d) {
    *passes.decisions.Add() = form.Kept(d, kept_biases[d]);
  }
  return passes;
}

class PerceptronLearner : public MachineLearner<v1::KernelPerceptronOptions> {
  [[nodiscard]] absl::StatusOr<int64_t> Admit(
      const TrainingData& data, const v1::KernelPerceptronOptions& options) const override {
    const TrainingOptions shared = TrainingOptions::Of(options);
    ASSIGN_OR_RETURN(const Space space, AdmitTraining(data, shared));
    const int64_t rows = data.table->rows();
    const int64_t decisions = CountDecisions(kLayout, data.classes());
    if (const std::optional<PrimalFeatures> primal = PrimalFeatures::Of(space)) {
      return TrainingBytes(data, space, 0) +
             (Folds::kMost + 4) * decisions * primal->count() * sizeof(double);
    }
    return TrainingBytes(data, space, decisions) + 2 * rows * decisions * sizeof(double) +
           KernelCache::Bytes(rows, shared.cache_bytes);
  }

  [[nodiscard]] absl::StatusOr<Fitted> Train(const TrainingData& data,
                                             const v1::KernelPerceptronOptions& options,
                                             const Context& context) const override {
    const TrainingOptions shared = TrainingOptions::Of(options);
    ASSIGN_OR_RETURN(const Training training, Training::Of(data, shared, context));
    const std::optional<PrimalFeatures> primal = PrimalFeatures::Of(training.space);
    const Matrix by_point = primal ? training.points.transpose() : Matrix();
    std::optional<KernelCache> cache;
    if (!primal) {
      cache.emplace(training.packed, shared.cache_bytes);
    }
    const int decisions = CountDecisions(kLayout, data.classes());
    std::vector<Decisions> fits;
    std::vector<double> mistakes;
    // No row is in the fold after the last.
    for (int fold = 0; fold <= training.folds.count; ++fold) {
      std::unique_ptr<Form> form;
      if (primal) {
        form = std::make_unique<PrimalForm>(*primal, by_point, decisions);
      } else {
        form = std::make_unique<DualForm>(data, *cache, decisions);
      }
      ASSIGN_OR_RETURN(Passes passes,
                       RunPasses(training, fold, options,
                                 StageOf(context, fold, training.folds.count + 1), *form));
      fits.push_back(std::move(passes.decisions));
      mistakes = std::move(passes.mistakes);
    }
    cache.reset();
    ASSIGN_OR_RETURN(Fitted fitted,
                     training.Finish(std::move(fits), kLayout, primal, false, context));
    v1::Report& report = fitted.report;
    report.mutable_loss_curve()->Add(mistakes.begin(), mistakes.end());
    (*report.mutable_metrics())["epochs"] = mistakes.size();
    // On classes that overlap the mistakes never end, but their average settles.
    report.set_converged(mistakes.back() == 0 || options.averaged());
    if (!report.converged()) {
      report.add_warnings(
          "the last pass still made mistakes, so the result depends on the last few rows; set "
          "averaged, or raise epochs");
    }
    report.set_summary(
        absl::StrFormat("a kernel perceptron in the %s form; rows: %d, inputs: %d, rows kept: %.0f",
                        primal ? "primal" : "dual", training.points.rows(), training.points.cols(),
                        report.metrics().at("support_vectors")));
    return fitted;
  }
};

}  // namespace
}  // namespace leadline::kernel_machine

namespace leadline {

std::shared_ptr<const Learner> MakeKernelPerceptronLearner() {
  return std::make_shared<kernel_machine::PerceptronLearner>();
}

}  // namespace leadline
