#include "core/physics/pinn_model.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "absl/strings/str_cat.h"
#include "core/base/status.h"
#include "core/model/schema.h"
#include "core/physics/measurements.h"
#include "core/physics/readout.h"

namespace leadline::physics {
namespace {

constexpr const char* kResidual = "residual";
constexpr const char* kLatentStd = "latent_std";

Domain BoxOf(const state::Pinn& state) {
  Domain box = {{}, Vector(state.variables_size()), Vector(state.variables_size()), {}};
  for (const state::Pinn::Variable& variable : state.variables()) {
    box.low[box.size()] = variable.low();
    box.high[box.size()] = variable.high();
    box.names.push_back(variable.name());
  }
  return box;
}

bool IsValid(const state::Pinn::Node& node, int place, const state::Pinn& state) {
  const auto below = [](int value, int end) { return value >= 0 && value < end; };
  int order = 0;
  for (const unsigned char times : node.orders()) {
    order += times;
  }
  if (!below(node.op(), static_cast<int>(kLastOp) + 1) || order > kMostOrder ||
      std::ssize(node.orders()) > state.variables_size()) {
    return false;
  }
  switch (static_cast<Op>(node.op())) {
    case Op::kConstant:
      return true;
    case Op::kCoordinate:
      return below(node.index(), state.variables_size());
    case Op::kParameter:
      return below(node.index(), state.unknowns());
    case Op::kField:
      return false;
    case Op::kNetwork:
      return below(node.index(), state.fields_size());
    default:
      return below(node.a(), place) && below(node.b(), place);
  }
}

// A state's expressions. Each call makes its own, because differentiating adds to a graph.
struct Expressions {
  Expressions(const state::Pinn& state, Domain box) : graph(box.Widths()), domain(std::move(box)) {
    for (const state::Pinn::Node& saved : state.nodes()) {
      Node node = {static_cast<Op>(saved.op()), 0, 0, saved.constant(), saved.index()};
      for (int v = 0; v < kMostVariables; ++v) {
        node.orders[v] = v < std::ssize(saved.orders()) ? saved.orders()[v] : 0;
      }
      at.push_back(node.is_leaf() ? graph.Leaf(node)
                                  : graph.Apply(node.op, at[saved.a()], at[saved.b()]));
    }
    if (state.has_level()) {
      domain.level = at[state.level()];
    }
  }

  Graph graph;
  Domain domain;
  std::vector<Expr> at;
};

absl::Status CheckExpressions(const state::Pinn& state, const Domain& box) {
  const auto is_node = [&](int place) { return place >= 0 && place < state.nodes_size(); };
  bool valid = state.nodes_size() < Graph::kMostNodes && is_node(state.level()) &&
               std::ranges::all_of(state.residuals(), is_node) &&
               std::ranges::all_of(state.fields(), is_node, &state::Pinn::Field::node);
  for (int place = 0; valid && place < state.nodes_size(); ++place) {
    valid = IsValid(state.nodes(place), place, state);
  }
  if (valid) {
    const Expressions expressions(state, box);
    const std::optional<Expr> level = expressions.domain.level;
    valid = !level || (!level->Uses(Op::kNetwork) && !level->Uses(Op::kParameter));
    for (const state::Pinn::Field& field : state.fields()) {
      for (const Expr leaf : LeavesOf(expressions.at[field.node()], Op::kNetwork)) {
        valid = valid && Total(leaf.node().orders) == 0;
      }
    }
  }
  return valid ? absl::OkStatus() : absl::DataLossError("its expressions are not valid");
}

class PinnModel final : public Model {
 public:
  PinnModel(state::Pinn state, Domain box, Network network)
      : state_(std::move(state)),
        box_(std::move(box)),
        scaled_{std::move(network), box_.low, box_.high},
        schema_(SchemaOf(InputsOf(box_))) {
    AddOutput(schema_, kPrediction, true, "The fields together");
    for (int f = 0; f < fields(); ++f) {
      schema_.add_targets(state_.fields(f).name());
      Offer(f, {}, "The field");
    }
    if (members() > 1) {
      AddOutput(schema_, kStd, true, "The deviation of a new measurement, with its noise");
      AddOutput(schema_, kLatentStd, false, "The deviation among the ensemble's members");
    }
    AddOutput(schema_, kResidual, false, "Each equation's left side less its right");
    for (int f = 0; f < fields(); ++f) {
      for (const Orders& orders : UsualDerivatives(box_.size())) {
        Offer(f, orders, "A derivative of " + state_.fields(f).name());
      }
    }
  }

  [[nodiscard]] const v1::ModelSchema& schema() const override { return schema_; }
  [[nodiscard]] int64_t bytes() const override { return PinnBytes(state_); }
  [[nodiscard]] std::string Save() const override { return state_.SerializeAsString(); }
  [[nodiscard]] double RowWork() const override {
    return static_cast<double>(scaled_.network.size() + state_.nodes_size()) * members() *
           (1 + 2 * box_.size());
  }

  [[nodiscard]] std::vector<int32_t> Shape(const std::string& output,
                                           int64_t /*rows*/) const override {
    const int width = named_.contains(output) ? 1
                      : output == kResidual   ? state_.residuals_size()
                                              : fields();
    return width == 1 ? std::vector<int32_t>() : std::vector{width};
  }

  absl::Status Predict(const Table& table, const Context& context, Reply& reply) const override {
    const Expressions expressions(state_, box_);
    ASSIGN_OR_RETURN(const Matrix points, PointsIn(table, expressions.domain, reply));
    // Each is computed once, however many outputs hold it.
    std::vector<Expr> wanted;
    std::vector<std::vector<Index>> places;
    for (const Column& column : reply.columns) {
      places.emplace_back();
      for (const Expr value : ValuesOf(column.name, expressions)) {
        places.back().push_back(std::ranges::find(wanted, value.id, &Expr::id) - wanted.begin());
        if (places.back().back() == std::ssize(wanted)) {
          wanted.push_back(value);
        }
      }
    }
    RETURN_IF_ERROR(expressions.graph.status());
    const Readout readout(wanted);
    Matrix mean = Matrix::Zero(points.rows(), std::ssize(wanted));
    Matrix squares = members() > 1 ? mean : Matrix();
    for (int m = 0; m < members(); ++m) {
      ASSIGN_OR_RETURN(Matrix change, readout.Values(scaled_, Member(m), points, context));
      change -= mean;
      mean += change / (m + 1);
      if (m > 0) {
        squares += change.cwiseAbs2() * m / (m + 1);
      }
    }
    for (size_t c = 0; c < places.size(); ++c) {
      Column& column = reply.columns[c];
      column.numbers.resize(points.rows() * places[c].size());
      auto values = Matrix::Map(column.numbers.data(), std::ssize(places[c]), points.rows());
      const bool deviation = column.name == kStd || column.name == kLatentStd;
      values = (deviation ? squares : mean)(Eigen::all, places[c]).transpose();
      for (int f = 0; deviation && f < fields(); ++f) {
        const double noise = column.name == kStd ? state_.fields(f).noise() : 0;
        values.row(f) = (values.row(f).array() / (members() - 1) + noise * noise).sqrt();
      }
    }
    return absl::OkStatus();
  }

  absl::Status Sample(const Table& table, const Draws& draws, const Context& context,
                      Reply& reply) const override {
    if (members() == 1) {
      return absl::FailedPreconditionError(
          "this model is one network, so it has nothing to draw from; fit it with members set to "
          "5 or so");
    }
    const Expressions expressions(state_, box_);
    ASSIGN_OR_RETURN(const Matrix points, PointsIn(table, expressions.domain, reply));
    const Readout readout(ValuesOf(kPrediction, expressions));
    for (Column& column : reply.columns) {
      column.numbers.resize(points.rows() * draws.count);
    }
    // The members take turns, so that no more draws than there are members are all different.
    Random random = context.Stream("draws");
    const int first = random.Below(members());
    for (int turn = 0; turn < std::min(members(), draws.count); ++turn) {
      ASSIGN_OR_RETURN(
          const Matrix values,
          readout.Values(scaled_, Member((first + turn) % members()), points, context));
      for (int f = 0; f < fields(); ++f) {
        auto drawn = Matrix::Map(reply.columns[f].numbers.data(), draws.count, points.rows());
        for (Index row = 0; row < points.rows(); ++row) {
          for (Index draw = turn; draw < draws.count; draw += members()) {
            drawn(draw, row) =
                values(row, f) + (draws.noisy ? state_.fields(f).noise() * random.Normal() : 0);
          }
        }
      }
    }
    return absl::OkStatus();
  }

 private:
  [[nodiscard]] int fields() const { return state_.fields_size(); }
  [[nodiscard]] int members() const { return state_.members_size(); }
  [[nodiscard]] Vector Member(int m) const {
    return Vector::Map(state_.members(m).values().data(), state_.members(m).values_size());
  }

  void Offer(int field, const Orders& orders, const std::string& help) {
    const std::string name = DerivativeName(state_.fields(field).name(), orders, box_);
    if (!IsReservedOutput(name) && named_.emplace(name, std::pair(field, orders)).second) {
      AddOutput(schema_, name, Total(orders) == 0, help);
    }
  }

  [[nodiscard]] std::vector<Expr> ValuesOf(const std::string& output,
                                           const Expressions& expressions) const {
    if (const auto found = named_.find(output); found != named_.end()) {
      const auto [field, orders] = found->second;
      return {Derivative(expressions.at[state_.fields(field).node()], orders)};
    }
    std::vector<Expr> values(output == kResidual ? state_.residuals_size() : fields());
    for (int i = 0; i < std::ssize(values); ++i) {
      values[i] =
          expressions.at[output == kResidual ? state_.residuals(i) : state_.fields(i).node()];
    }
    return values;
  }

  static absl::StatusOr<Matrix> PointsIn(const Table& table, const Domain& domain, Reply& reply) {
    ASSIGN_OR_RETURN(Matrix points, CoordinatesIn(table, domain));
    for (int v = 0; v < domain.size(); ++v) {
      auto column = points.col(v).array();
      if (const Index gaps = column.isNaN().count(); gaps > 0) {
        column = column.isNaN().select((domain.low[v] + domain.high[v]) / 2, column);
        reply.warnings.push_back(
            absl::StrFormat("column %s has gaps in %d rows, which were put at the domain's middle",
                            Quoted(domain.names[v]), gaps));
      }
    }
    if (const Index outside = points.rows() - std::ssize(domain.RowsInside(points)); outside > 0) {
      reply.warnings.push_back(absl::StrFormat(
          "%d rows are outside the domain, where the equations were not solved", outside));
    }
    return points;
  }

  const state::Pinn state_;
  const Domain box_;
  const ScaledNetwork scaled_;
  v1::ModelSchema schema_;
  // The field and the derivative that each such output is.
  std::map<std::string, std::pair<int, Orders>> named_;
};

}  // namespace

bool IsReservedOutput(const std::string& name) {
  return name == kPrediction || name == kStd || name == kLatentStd || name == kResidual;
}

std::vector<int> SaveExpressions(std::span<const Expr> roots, state::Pinn& state) {
  std::vector<int> places;
  for (const Node& node : Flatten(roots, places)) {
    state::Pinn::Node& saved = *state.add_nodes();
    saved.set_op(static_cast<int>(node.op));
    saved.set_a(node.a);
    saved.set_b(node.b);
    saved.set_constant(node.constant);
    saved.set_index(node.index);
    if (Total(node.orders) > 0) {
      saved.set_orders(node.orders.data(), state.variables_size());
    }
  }
  return places;
}

int64_t PinnBytes(const state::Pinn& state) {
  // A node as a message, in a graph and in registers; and each of a field's outputs, with its name.
  constexpr int64_t kPerNode = 1024;
  constexpr int64_t kOutputsPerField = 23;
  constexpr int64_t kPerOutput = 512;
  int64_t names = 0;
  for (const state::Pinn::Variable& variable : state.variables()) {
    names += kMostOrder * std::ssize(variable.name());
  }
  int64_t bytes = static_cast<int64_t>(state.ByteSizeLong()) + kPerNode * state.nodes_size();
  for (const state::Pinn::Field& field : state.fields()) {
    bytes += kOutputsPerField * (kPerOutput + 3 * (names + std::ssize(field.name())));
  }
  return bytes;
}

absl::StatusOr<std::shared_ptr<const Model>> MakePinnModel(state::Pinn state) {
  Domain box = BoxOf(state);
  RETURN_IF_ERROR(box.Check());
  const auto counted = [](int count, int most) { return count >= 1 && count <= most; };
  std::set<std::string> names;
  const auto is_field = [&](const state::Pinn::Field& field) {
    return !field.name().empty() && !IsReservedOutput(field.name()) &&
           names.insert(field.name()).second && std::isfinite(field.noise());
  };
  const bool shaped =
      counted(state.fields_size(), kMostFields) && counted(state.residuals_size(), kMostFields) &&
      counted(state.hidden_size(), Network::kMostLayers) && !state.members().empty() &&
      state.unknowns() >= 0 && std::ranges::all_of(state.fields(), is_field) &&
      std::ranges::all_of(state.hidden(), [&](int n) { return counted(n, Network::kMostWidth); });
  if (!shaped) {
    return absl::DataLossError("its fields or layers are not valid");
  }
  RETURN_IF_ERROR(CheckExpressions(state, box));
  Network network(box.size(), {state.hidden().data(), state.hidden().data() + state.hidden_size()},
                  state.fields_size(), state.sine());
  for (const state::Pinn::Member& member : state.members()) {
    if (member.values_size() != network.size() + state.unknowns() ||
        !Vector::Map(member.values().data(), member.values_size()).allFinite()) {
      return absl::DataLossError("its weights do not fit its layers");
    }
  }
  return std::make_shared<PinnModel>(std::move(state), std::move(box), std::move(network));
}

}  // namespace leadline::physics
