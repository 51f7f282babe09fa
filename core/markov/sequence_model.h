// What chains and hidden Markov models share as models: forecasts, and drawing sequences.
#pragma once

#include <optional>

#include "core/markov/chain.h"
#include "core/markov/sequences.h"
#include "core/model/model.h"

namespace leadline::markov {

// The log density that stands in for that of an impossible step, as in a log_loss.
inline constexpr double kImpossible = -36;

// Draws from any row of a matrix of chances, in O(log columns).
class RowSampler {
 public:
  explicit RowSampler(const ConstMatrixView& chances);
  [[nodiscard]] Index Draw(Index row, Random& random) const;

 private:
  // A column for each row.
  Matrix cumulative_;
};

// The reply's column of that name, sized for `rows`, with a column for each row. It is empty if it
// was not asked for.
Eigen::Map<Matrix> OutputOf(Reply& reply, const std::string& name, Index rows);

// About how much memory the model of a state holds, and the most that making it takes.
int64_t ModelBytes(const state::Markov& state);

class SequenceModel : public Model {
 public:
  [[nodiscard]] const v1::ModelSchema& schema() const final { return shared_->schema; }
  [[nodiscard]] int64_t bytes() const final { return ModelBytes(shared_->state); }
  [[nodiscard]] std::string Save() const final { return shared_->state.SerializeAsString(); }

  [[nodiscard]] absl::StatusOr<std::vector<Column>> Generate(int64_t count,
                                                             const Context& context) const final;
  absl::Status GenerateFrom(const Table& given, int64_t count, const Context& context,
                            Reply& reply) const final;
  [[nodiscard]] double GeneratedNumbers(const Table& given, int64_t count) const final;
  [[nodiscard]] absl::StatusOr<std::shared_ptr<const Model>> With(
      const v1::QueryOptions& options) const final;
  [[nodiscard]] double RowWork() const final;

 protected:
  SequenceModel(state::Markov state, Layout layout, Chain chain, v1::ModelSchema schema);

  [[nodiscard]] const Layout& layout() const { return shared_->layout; }
  [[nodiscard]] const Chain& chain() const { return shared_->chain; }
  // How many steps a forecast has.
  [[nodiscard]] int32_t horizon() const { return steps_.value_or(1); }

  // Calls use(ahead, chances) for each step of a forecast, given the chances for its first.
  absl::Status Forecast(Vector chances, const Context& context,
                        absl::FunctionRef<void(Index ahead, const Vector& chances)> use) const;

 private:
  struct Shared {
    state::Markov state;
    Layout layout;
    Chain chain;
    v1::ModelSchema schema;
    RowSampler moves;
  };

  [[nodiscard]] virtual std::shared_ptr<SequenceModel> Copy() const = 0;
  // The chances of the state that follows each sequence, as its row.
  [[nodiscard]] virtual absl::StatusOr<Matrix> StatesAfter(const Steps& steps,
                                                           const Context& context) const = 0;
  // The columns that a sample has for these states.
  [[nodiscard]] virtual absl::StatusOr<std::vector<Column>> Emit(std::vector<double> states,
                                                                 const Context& context) const = 0;

  // How many steps a drawn sequence has.
  [[nodiscard]] Index length() const;
  // `count` sequences for each row of chances of the first state.
  [[nodiscard]] absl::StatusOr<std::vector<Column>> Draw(const Matrix& firsts, Index count,
                                                         bool continues,
                                                         const Context& context) const;

  std::shared_ptr<const Shared> shared_;
  std::optional<int32_t> steps_;
};

// Puts a column first, under a name that none of the others has.
void Prepend(Column column, std::vector<Column>& columns);

}  // namespace leadline::markov
