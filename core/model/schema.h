// What a model takes and gives, and the classes that it tells apart.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/data/inputs.h"
#include "leadline/v1/model.pb.h"

namespace leadline {

// Outputs that mean the same in every family.
inline constexpr const char* kPrediction = "prediction";
inline constexpr const char* kStd = "std";
inline constexpr const char* kProbabilities = "probabilities";
inline constexpr const char* kEmbedding = "embedding";

inline constexpr int kMostClasses = 1000;

// A target's name and type. To classify, its levels are its classes: texts or numbers, sorted.
absl::StatusOr<v1::ColumnSchema> DescribeTarget(const Column& target, bool classify);

// For a model with no target, or with one. Checks `target`, which is untrusted.
v1::ModelSchema SchemaOf(const InputSchemas& inputs);
absl::StatusOr<v1::ModelSchema> SchemaOf(const InputSchemas& inputs,
                                         const v1::ColumnSchema& target);

void AddOutput(v1::ModelSchema& schema, const std::string& name, bool by_default,
               const std::string& help);

// Each row's index among the classes. A gap, or a class that is not among them, is past the last.
std::vector<int32_t> LabelsOf(const Column& target, const v1::ModelSchema& schema);

// The reverse: a column of class indexes becomes one of the classes themselves.
Column ClassesOf(Column indexes, const v1::ModelSchema& schema);

}  // namespace leadline
