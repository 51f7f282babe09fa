// What the generative models have in common.
#pragma once

#include <memory>
#include <string>

#include "core/base/status.h"
#include "core/generative/population.h"
#include "core/model/model.h"

namespace leadline::generative {

// All that a model holds. Its copies under other query options share it.
template <typename State, typename Network>
struct Learned {
  State state;
  Population population;
  Network net;
  v1::ModelSchema schema;

  [[nodiscard]] const float* weights() const { return state.members(0).values().data(); }
};

// About the most memory that a model with that state holds.
template <typename State>
int64_t BytesOf(const State& state) {
  // The layers, and a noise schedule at its longest.
  constexpr int64_t kFixed = 256 << 10;
  return kFixed + state.ByteSizeLong() + Population::Bytes(state.population());
}

// A subclass gives Shape, Predict, GenerateFrom and With.
template <typename State, typename Network>
class Generator : public Model {
 public:
  using Parts = Learned<State, Network>;

  explicit Generator(std::shared_ptr<const Parts> parts, v1::QueryOptions options = {})
      : parts_(std::move(parts)), options_(std::move(options)) {}

  [[nodiscard]] const v1::ModelSchema& schema() const final { return parts_->schema; }
  [[nodiscard]] int64_t bytes() const final { return BytesOf(parts_->state); }
  [[nodiscard]] std::string Save() const final { return parts_->state.SerializeAsString(); }

  [[nodiscard]] absl::StatusOr<std::vector<Column>> Generate(int64_t count,
                                                             const Context& context) const final {
    Reply reply;
    RETURN_IF_ERROR(GenerateFrom({}, count, context, reply));
    return std::move(reply.columns);
  }

  [[nodiscard]] double GeneratedNumbers(const Table& given, int64_t count) const final {
    return population_.Numbers(given, count);
  }

 protected:
  std::shared_ptr<const Parts> parts_;
  v1::QueryOptions options_;
  const Population& population_ = parts_->population;
  const Network& net_ = parts_->net;
};

}  // namespace leadline::generative
