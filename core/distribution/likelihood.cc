// A factor whose log density is the user's formula.
#include <algorithm>
#include <cmath>
#include <mutex>
#include <numeric>

#include "absl/strings/str_join.h"
#include "core/base/parallel.h"
#include "core/base/status.h"
#include "core/distribution/estimation.h"
#include "core/distribution/factors.h"
#include "core/formula/row_expression.h"

namespace leadline {
namespace {

using State = state::DistributionFactor::Likelihood;

constexpr int kMostParameters = 100;
// Draws come from the density on a grid of this many cells.
constexpr Index kCells = 16384;
constexpr double kMostWholeNumbers = 1e5;

// Reads "mu=0, sigma=1" into the names and parameters.
absl::Status ReadStart(const std::string& text, State& state) {
  const auto refuse = [&] {
    return InvalidArgument(
        "option start: %s should give up to %d parameters once each, as in mu=0, sigma=1",
        Quoted(text), kMostParameters);
  };
  const absl::StatusOr<Formula> call = ParseFormula("start(" + text + ")");
  if (!call.ok() || call->root().kind != FormulaNode::Kind::kCall ||
      call->root().children.empty() || call->root().children.size() > kMostParameters) {
    return refuse();
  }
  for (const int child : call->root().children) {
    const FormulaNode& given = call->nodes[child];
    if (given.kind != FormulaNode::Kind::kKeyword ||
        std::ranges::count(state.names(), given.text) > 0) {
      return refuse();
    }
    const FormulaNode& value = call->child(given, 0);
    const bool negative = value.kind == FormulaNode::Kind::kNegate;
    const FormulaNode& number = negative ? call->child(value, 0) : value;
    if (number.kind != FormulaNode::Kind::kNumber) {
      return refuse();
    }
    state.add_names(given.text);
    state.add_parameters(negative ? -number.number : number.number);
  }
  return absl::OkStatus();
}

// Its variables are the inputs, and then the parameters.
absl::StatusOr<Expression> Bind(const State& state, const InputSchemas& inputs) {
  std::vector<Variable> variables;
  for (const v1::ColumnSchema& input : inputs) {
    if (std::ranges::count(state.names(), input.name()) > 0) {
      return InvalidArgument("%s is both a column and a parameter; rename the parameter",
                             Quoted(input.name()));
    }
    variables.push_back({input.name(), {input.levels().begin(), input.levels().end()}});
  }
  for (const std::string& name : state.names()) {
    variables.push_back({name});
  }
  return Expression::Parse(state.formula(), variables);
}

// The rows that have no gap, as a formula takes them.
struct CompleteRows {
  // Counted from the first that was looked at.
  std::vector<Index> places;
  Matrix values;

  CompleteRows(const FactorInputs& inputs, Index begin, Index count) {
    places.reserve(count);
    for (Index row = 0; row < count; ++row) {
      if (std::ranges::none_of(inputs, [&](const auto& input) {
            return input.gaps > 0 && IsGap(input, begin + row);
          })) {
        places.push_back(row);
      }
    }
    values.resize(std::ssize(places), std::ssize(inputs));
    for (Index j = 0; j < values.cols(); ++j) {
      std::ranges::transform(places, values.col(j).data(), [&input = inputs[j], begin](Index row) {
        return input.categorical() ? input.categories[begin + row] : input.number(begin + row);
      });
    }
  }
};

bool Allows(const State& state, double x) {
  return (!state.has_low() || x >= state.low()) && (!state.has_high() || x <= state.high()) &&
         (!state.whole_numbers() || x == std::floor(x));
}

bool IsOneNumber(const InputSchemas& inputs) {
  return inputs.size() == 1 && inputs[0].type() != v1::COLUMN_TYPE_TEXT;
}

class LikelihoodFactor final : public Factor {
 public:
  LikelihoodFactor(State state, Expression formula, const InputSchemas& inputs)
      : state_(std::move(state)), formula_(std::move(formula)), draws_(IsOneNumber(inputs)) {}

  void AddLogDensities(const FactorInputs& inputs, Index begin,
                       Eigen::Ref<Vector> sums) const override {
    const CompleteRows rows(inputs, begin, sums.size());
    const Vector logs = LogDensities(rows.values);
    for (Index k = 0; k < logs.size(); ++k) {
      sums[rows.places[k]] += logs[k];
    }
  }

  absl::Status Draw(Random& random, MatrixView out) const override {
    const bool whole = state_.whole_numbers();
    const double low = whole ? std::ceil(state_.least_draw()) : state_.least_draw();
    const double range = state_.greatest_draw() - low;
    if (!draws_ || !(range >= 0) || (whole && range > kMostWholeNumbers)) {
      return absl::FailedPreconditionError(
          "a log_likelihood can be sampled only if it has one numeric column, with at most 100,000 "
          "whole numbers from low to high; use Predict");
    }
    std::call_once(tabulated_, [&] { Tabulate(low, range); });
    if (!(sums_.back() > 0)) {
      return absl::FailedPreconditionError("the density is 0 from low to high; widen them");
    }
    std::generate_n(out.data(), out.rows(), [&] {
      const double cell =
          std::upper_bound(sums_.begin(), sums_.end() - 1, random.Uniform() * sums_.back()) -
          sums_.begin();
      return low + (whole ? cell : (cell + random.Uniform()) * range / kCells);
    });
    return absl::OkStatus();
  }

 private:
  Vector LogDensities(const Matrix& rows) const {
    const auto parameters = Vector::Map(state_.parameters().data(), state_.parameters_size());
    Vector logs = RowExpression(formula_, rows.cols(), parameters).Evaluate(rows);
    for (Index row = 0; row < logs.size(); ++row) {
      if (std::isnan(logs[row]) || !Allows(state_, rows(row, 0))) {
        logs[row] = -HUGE_VAL;
      }
    }
    return logs;
  }

  void Tabulate(double low, double range) const {
    const bool whole = state_.whole_numbers();
    Matrix middles(whole ? static_cast<Index>(range) + 1 : kCells, 1);
    for (Index cell = 0; cell < middles.rows(); ++cell) {
      middles(cell) = low + (whole ? cell : (cell + 0.5) * range / kCells);
    }
    const Vector logs = LogDensities(middles);
    sums_.assign(logs.begin(), logs.end());
    const double top = std::ranges::max(sums_);
    std::transform_inclusive_scan(sums_.begin(), sums_.end(), sums_.begin(), std::plus<>(),
                                  [&](double log) { return std::exp(log - top); });
  }

  State state_;
  Expression formula_;
  bool draws_;
  // The running total of the cells' densities, made for the first draw.
  mutable std::once_flag tabulated_;
  mutable std::vector<double> sums_;
};

// Sets the bounds on a sole column, and checks its values against them.
absl::Status SetRange(const Fitting& fitting, const Matrix& rows, State& state) {
  const v1::DistributionOptions& options = fitting.options;
  if (!IsOneNumber(fitting.state.inputs())) {
    return options.has_low() || options.has_high() || options.whole_numbers()
               ? InvalidArgument(
                     "options low, high and whole_numbers need a log_likelihood of one "
                     "numeric column; leave them out")
               : absl::OkStatus();
  }
  if (options.has_low()) {
    state.set_low(options.low());
  }
  if (options.has_high()) {
    state.set_high(options.high());
  }
  state.set_whole_numbers(options.whole_numbers());
  for (const double x : rows.col(0)) {
    if (!Allows(state, x)) {
      return InvalidArgument(
          "column %s holds %s, which option low, high or whole_numbers rules out",
          Quoted(fitting.names[0]), NumberText(x));
    }
  }
  state.set_least_draw(options.has_low() ? options.low() : rows.minCoeff());
  state.set_greatest_draw(options.has_high() ? options.high() : rows.maxCoeff());
  return absl::OkStatus();
}

// The weighted mean of the formula over some rows, and its gradient. Once cancelled, it is NaN.
double MeanOf(const Expression& formula, const Matrix& rows, const Vector& weights,
              const Vector& parameters, const Context& context, Vector& gradient) {
  constexpr Index kBlock = 4800;
  const Index size = parameters.size();
  // Each block's gradient, its value and its weight.
  Matrix sums = Matrix::Zero(size + 2, (rows.rows() + kBlock - 1) / kBlock);
  ParallelBlocks(rows.rows(), kBlock, [&](Index begin, Index count) {
    if (context.Check().ok()) {
      auto sum = sums.col(begin / kBlock);
      RowExpression expression(formula, rows.cols(), parameters);
      sum[size] = expression.Sum(rows.middleRows(begin, count), weights.segment(begin, count),
                                 sum.head(size));
      sum[size + 1] = weights.segment(begin, count).sum();
    }
  });
  const Vector totals = sums.rowwise().sum();
  gradient = totals.head(size) / totals[size + 1];
  return context.Check().ok() ? totals[size] / totals[size + 1] : NAN;
}

// With many rows, moves the start to the peak of a sample of them, if that is better for them all.
void ImproveStart(const Expression& formula, const Matrix& rows, const Vector& weights,
                  const Fitting& fitting, Likelihood& likelihood) {
  constexpr Index kSample = 4000;
  if (rows.rows() < 4 * kSample) {
    return;
  }
  Random random = fitting.context.Stream("sample");
  const auto chosen =
      Eigen::VectorXi::NullaryExpr(kSample, [&] { return random.Below(rows.rows()); }).eval();
  const Matrix some = rows(chosen, Eigen::all);
  const Vector their_weights = weights(chosen);
  const auto mean = [&](const Vector& parameters, Vector& gradient) {
    return MeanOf(formula, some, their_weights, parameters, fitting.context, gradient);
  };
  Fitting trial{fitting.options, fitting.context, fitting.matched, {}, {}};
  trial.report.set_converged(true);
  const absl::StatusOr<Vector> near =
      Maximise({"", likelihood.names, likelihood.start, mean, likelihood.weight}, trial);
  Vector unused = likelihood.start;
  if (near.ok() && trial.report.converged() &&
      likelihood.mean(*near, unused) > likelihood.mean(likelihood.start, unused)) {
    likelihood.start = *near;
  }
}

}  // namespace

absl::StatusOr<std::vector<const Column*>> ColumnsInLikelihood(
    const v1::DistributionOptions& options, const std::vector<const Column*>& features) {
  if (!options.has_start()) {
    return InvalidArgument("option log_likelihood: name its parameters in option start");
  }
  State state;
  state.set_formula(options.log_likelihood());
  RETURN_IF_ERROR(ReadStart(options.start(), state));
  std::vector<std::string> unused;
  const absl::StatusOr<Expression> formula = Bind(state, DescribeInputs(features, unused));
  RETURN_IF_ERROR(Within("option log_likelihood", formula.status()));
  std::vector<const Column*> named;
  for (const int variable : formula->VariablesOf(formula->root())) {
    if (variable < features.size()) {
      named.push_back(features[variable]);
    }
  }
  if (named.empty() ||
      std::ranges::any_of(named, [](const Column* c) { return c->width() != 1; })) {
    return InvalidArgument("option log_likelihood: it must name a column, and none of tensors");
  }
  return named;
}

absl::Status FitLikelihood(Fitting& fitting) {
  const FactorInputs& inputs = fitting.matched.inputs();
  std::vector<int> all(inputs.size());
  std::iota(all.begin(), all.end(), 0);
  State& state = *fitting.AddFactor(all).mutable_likelihood();
  state.set_formula(fitting.options.log_likelihood());
  RETURN_IF_ERROR(ReadStart(fitting.options.start(), state));
  ASSIGN_OR_RETURN(const Expression formula, Bind(state, fitting.state.inputs()));
  const Index size = state.parameters_size();
  const CompleteRows rows(inputs, 0, fitting.matched.rows());
  if (rows.places.empty()) {
    return InvalidArgument("option log_likelihood: every row has a gap in its columns; fill some");
  }
  RETURN_IF_ERROR(SetRange(fitting, rows.values, state));
  const Vector weights = fitting.weights(rows.places);
  const auto mean = [&](const Vector& parameters, Vector& gradient) {
    return MeanOf(formula, rows.values, weights, parameters, fitting.context, gradient);
  };
  Likelihood likelihood = {absl::StrJoin(fitting.names, ", "),
                           {state.names().begin(), state.names().end()},
                           Vector::Map(state.parameters().data(), size),
                           mean,
                           weights.sum()};
  ImproveStart(formula, rows.values, weights, fitting, likelihood);
  ASSIGN_OR_RETURN(const Vector found, Maximise(likelihood, fitting));
  std::ranges::copy(found, state.mutable_parameters()->begin());
  return absl::OkStatus();
}

LoadedFactor LoadLikelihood(const State& state, const InputSchemas& inputs) {
  if (state.names_size() != state.parameters_size() || state.names_size() > kMostParameters) {
    return DamagedFactor();
  }
  ASSIGN_OR_RETURN(Expression formula, Bind(state, inputs));
  return std::make_unique<LikelihoodFactor>(state, std::move(formula), inputs);
}

}  // namespace leadline
