#include "core/tree/shapley.h"

#include <boost/math/special_functions/legendre.hpp>

#include "core/base/parallel.h"
#include "core/tree/training_set.h"

namespace leadline::tree {
namespace {

// The points of the quadrature are taken this many at a time.
constexpr int kPoints = 8;
using Points = Eigen::Array<double, kPoints, 1>;
constexpr int64_t kNodesBetweenChecks = 1 << 20;

struct Rule {
  Points chances;
  Points weights;
};

// Together they are exact on [0, 1] for polynomials of degree below `terms`.
std::vector<Rule> GaussLegendre(int terms) {
  std::vector<Rule> rules(std::max(terms - 1, 0) / (2 * kPoints) + 1);
  const int order = rules.size() * kPoints;
  int point = 0;
  for (const double root : boost::math::legendre_p_zeros<double>(order)) {
    const double slope = boost::math::legendre_p_prime(order, root);
    for (const double x : {root, -root}) {
      rules[point / kPoints].chances[point % kPoints] = (1 + x) / 2;
      rules[point / kPoints].weights[point % kPoints] = 1 / ((1 - x * x) * slope * slope);
      ++point;
    }
  }
  return rules;
}

// One output of one tree.
struct Game {
  const Ensemble* ensemble;
  uint32_t root;
  const float* weights;
  int output;

  // The share of a split's training weight that went to one side.
  [[nodiscard]] double Share(const Ensemble::Step& split, uint32_t side) const {
    const float* children = weights + (split.left - root);
    return children[side] / (static_cast<double>(children[0]) + children[1]);
  }

  [[nodiscard]] double Baseline(uint32_t at) const {
    const Ensemble::Step& step = ensemble->steps()[at];
    return step.is_leaf()
               ? ensemble->Value(step, output)
               : Share(step, 0) * Baseline(step.left) + Share(step, 1) * Baseline(step.left + 1);
  }
};

// Explains one row.
class Walker {
 public:
  Walker(const std::vector<int32_t>& columns, const double* tile, std::span<double> values)
      : columns_(columns), tile_(tile), values_(values), paths_(values.size()) {}

  void Play(const Game& game, const Rule& rule) {
    game_ = game;
    rule_ = rule;
    Visit(game.root, rule.weights);
  }

 private:
  // What the splits on one column, between the root and here, ask of a row.
  struct Path {
    // The chance of passing them if the column is unknown, and whether this row does.
    double unknown = 1;
    bool known = true;
    // At each t: 1 over the chance of passing them, and what knowing the column adds to that
    // chance, relative to it.
    Points inverse = Points::Ones();
    Points lift = Points::Zero();
  };

  // `reach` is the chance of getting here. Returns the sum of reach x value over the leaves below.
  Points Visit(uint32_t at, const Points& reach) {
    const Ensemble& ensemble = *game_.ensemble;
    const Ensemble::Step& step = ensemble.steps()[at];
    if (step.is_leaf()) {
      return reach * ensemble.Value(step, game_.output);
    }
    const int32_t column = columns_[ensemble.InputOf(step)];
    const uint32_t taken = ensemble.Side(step, tile_[step.line()]);
    const Path before = paths_[column];
    Points total = Points::Zero();
    for (const uint32_t side : {0U, 1U}) {
      Path& path = paths_[column];
      path.unknown = before.unknown * game_.Share(step, side);
      path.known = before.known && side == taken;
      const double added = (path.known ? 1 : 0) - path.unknown;
      const Points passing = path.unknown + added * rule_.chances;
      path.inverse = passing.inverse();
      path.lift = added * path.inverse;
      // A deeper split on the same column takes back what this one credits, and gives its own.
      const Points credit = path.lift - before.lift;
      const Points below = Visit(step.left + side, reach * passing * before.inverse);
      values_[column] += (below * credit).sum();
      total += below;
    }
    paths_[column] = before;
    return total;
  }

  const std::vector<int32_t>& columns_;
  const double* tile_;
  std::span<double> values_;
  std::vector<Path> paths_;
  Game game_{};
  Rule rule_;
};

}  // namespace

absl::Status ShapleyValues(const state::Trees& state, const Ensemble& ensemble,
                           const MatchedInputs& inputs, int output, const Context& context,
                           MatrixView values) {
  std::vector<Game> games;
  int depth = 0;
  double baseline = 0;
  for (int tree = 0; tree < state.trees_size(); ++tree) {
    const Ensemble::Root& root = ensemble.roots()[tree];
    if (ensemble.has_class_leaves() || root.output == output) {
      games.push_back({&ensemble, root.step, state.trees(tree).weights().data(), output});
      baseline += games.back().Baseline(root.step);
      depth = std::max(depth, root.depth);
    }
  }
  values.bottomRows(1).setConstant(baseline);
  const std::vector<Rule> rules = GaussLegendre(std::min(depth, state.inputs_size()));
  const std::vector<int32_t> columns = ColumnsOfInputs(state.inputs());
  const int64_t nodes_per_game = rules.size() * ensemble.steps().size() / (games.size() + 1) + 1;
  const int64_t games_between_checks = kNodesBetweenChecks / nodes_per_game + 1;
  ParallelFor(inputs.rows(), [&](Index row) {
    const Vector tile = ensemble.Tiles(inputs, row, 1);
    Walker walker(columns, tile.data(), std::span(values.col(row).data(), values.rows()));
    for (size_t i = 0; i < games.size(); ++i) {
      if (i % games_between_checks == 0 && !context.Check().ok()) {
        return;
      }
      for (const Rule& rule : rules) {
        walker.Play(games[i], rule);
      }
    }
  });
  return context.Check();
}

}  // namespace leadline::tree
