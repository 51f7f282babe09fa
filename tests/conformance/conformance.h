// The fixture that tries a test on each thing that each algorithm in the catalog can do.
#pragma once

#include <algorithm>
#include <array>

#include "core/catalog/catalog.h"
#include "core/model/options.h"
#include "core/model/query.h"
#include "tests/conformance/settings.h"
#include "tests/support/tables.h"

namespace leadline {

enum class Task { kRegression, kClassification, kNoTarget };

// One thing that an algorithm can do.
struct Case {
  std::string algorithm;
  Task task;
};

inline void PrintTo(const Case& one, std::ostream* out) {
  constexpr std::array kSuffixes = {"_regression", "_classification", ""};
  *out << one.algorithm << kSuffixes[static_cast<int>(one.task)];
}

class Conformance : public testing::TestWithParam<Case> {
 protected:
  // Two numbers and a category. The target is smooth, with a little noise; its classes are its
  // halves. With no target, the rows lie in two groups.
  [[nodiscard]] std::vector<Column> EasyColumns(int rows, uint64_t seed = 0) const {
    Random random(seed);
    std::vector<double> a;
    std::vector<double> b;
    std::vector<std::string> kind;
    std::vector<double> y;
    std::vector<std::string> half;
    for (int row = 0; row < rows; ++row) {
      const bool red = random.Below(2) == 0;
      const double apart = task_ == Task::kNoTarget && red ? 10 : 0;
      a.push_back(random.Uniform(-1, 1) + apart);
      b.push_back(random.Uniform(100, 200) + 50 * apart);
      kind.emplace_back(red ? "red" : "blue");
      y.push_back(3 * a.back() + b.back() / 50 + (red && reads_categories_ ? 1 : 0) +
                  0.1 * random.Normal());
      half.emplace_back(y.back() > 3.5 ? "high" : "low");
    }
    std::vector<Column> columns = {Numbers("a", a), Numbers("b", b), Texts("kind", kind)};
    if (task_ != Task::kNoTarget) {
      columns.push_back(task_ == Task::kRegression ? Numbers("y", y) : Texts("y", half));
    }
    return columns;
  }

  [[nodiscard]] Table Easy(int rows, uint64_t seed = 0) const {
    return TableOf(EasyColumns(rows, seed));
  }

  // Easy data with one column replaced, or added.
  [[nodiscard]] Table EasyWith(const Column& column) const {
    std::vector<Column> columns = EasyColumns(column.rows());
    const auto same = std::ranges::find(columns, column.name, &Column::name);
    (same == columns.end() ? columns.emplace_back() : *same) = column;
    return TableOf(columns);
  }

  [[nodiscard]] v1::FitSpec Spec() const {
    v1::FitSpec spec;
    if (task_ != Task::kNoTarget) {
      spec.add_targets("y");
      spec.set_task(task_ == Task::kRegression ? "regression" : "classification");
    }
    if (!reads_numbers_) {
      spec.add_features("kind");
    }
    return spec;
  }

  [[nodiscard]] std::unique_ptr<google::protobuf::Message> Options() const {
    std::unique_ptr<google::protobuf::Message> options(algorithm_.learner->options().New());
    for (const auto& [name, value] : SettingsFor(algorithm_.name)) {
      EXPECT_OK(ParseOption(*FindOption(*options->GetDescriptor(), name), value, *options));
    }
    return options;
  }

  absl::StatusOr<FitResult> Fit(const Table& table, const Context& context = {}) {
    return FitAsSpecified(algorithm_, *Options(), table, Spec(), context);
  }

  absl::StatusOr<FitResult> FitWeighted(const Table& table) {
    v1::FitSpec spec = Spec();
    spec.set_weights("w");
    return FitAsSpecified(algorithm_, *Options(), table, spec);
  }

  // A hash of every output, and of some draws.
  std::string Behaviour(const Model& model, const Table& table) {
    std::vector<std::string> outputs;
    for (const v1::OutputSchema& output : model.schema().outputs()) {
      outputs.push_back(output.name());
    }
    std::string hash = Predict(model, table, outputs).value().table.Fingerprint();
    if (algorithm_.capabilities.samples || algorithm_.capabilities.generates) {
      const Table at = task_ == Task::kNoTarget ? Table() : table;
      hash += Sample(model, at, {.count = 300}, {.seed = 5}).value().table.Fingerprint();
    }
    return hash;
  }
  std::string Behaviour(const Model& model) { return Behaviour(model, Easy(150, 1)); }

  const Algorithm& algorithm_ = **FindAlgorithm(GetParam().algorithm);
  const Task task_ = GetParam().task;
  const bool reads_numbers_ = ReadsNumbers(algorithm_.name);
  const bool reads_categories_ = ReadsCategories(algorithm_.name);
};

}  // namespace leadline
