// Short ways to make tables and fit them.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/data/table.h"
#include "core/model/fit_plan.h"
#include "tests/support/status_matchers.h"

namespace leadline {

inline Column Numbers(std::string name, std::vector<double> numbers) {
  return {.name = std::move(name), .numbers = std::move(numbers)};
}

inline Column Texts(std::string name, const std::vector<std::string>& texts) {
  TextColumnBuilder builder;
  for (const std::string& text : texts) {
    builder.Add(text);
  }
  return std::move(builder).Build(std::move(name));
}

inline Table TableOf(std::vector<Column> columns) { return Table::Of(std::move(columns)).value(); }

inline const std::vector<double>& NumbersIn(const Table& table, const std::string& name) {
  return table.Get(name).value()->numbers;
}

inline absl::StatusOr<FitResult> FitAsSpecified(const Algorithm& algorithm,
                                                const google::protobuf::Message& options,
                                                const Table& table, v1::FitSpec spec,
                                                const Context& context = {}) {
  spec.set_seed(context.seed);
  ASSIGN_OR_RETURN(const FitPlan plan,
                   FitPlan::Of(algorithm, options, spec, std::make_shared<Table>(table)));
  return plan.Run(context);
}

inline absl::StatusOr<FitResult> FitTable(const Algorithm& algorithm,
                                          const google::protobuf::Message& options,
                                          const Table& table,
                                          const std::vector<std::string>& targets = {"y"},
                                          const Context& context = {}) {
  v1::FitSpec spec;
  spec.mutable_targets()->Add(targets.begin(), targets.end());
  return FitAsSpecified(algorithm, options, table, spec, context);
}

}  // namespace leadline
