// A network, or an ensemble of them. Its prediction is the members' mean, with dropout off. Its
// uncertainty comes from its opinions: each member's answer or, with dropout passes, each pass's.
#include "core/neural/supervised_model.h"

#include <algorithm>
#include <cmath>

#include "core/base/status.h"
#include "core/model/classifier.h"
#include "core/model/schema.h"
#include "core/network/inputs.h"
#include "core/neural/supervised_network.h"
#include "core/numeric/draw_index.h"
#include "core/numeric/normal.h"

namespace leadline::neural {
namespace {

using network::Batch;
using network::Tape;
using network::Tensor;

constexpr const char* kLower = "lower";
constexpr const char* kUpper = "upper";
constexpr const char* kEpistemic = "epistemic_entropy";
constexpr const char* kAleatory = "aleatory_entropy";
constexpr const char* kAttention = "attention";

// A column for each row.
using Answers = Eigen::ArrayXXd;

Answers AnswersOf(const Tensor& x) { return x.matrix().transpose().cast<double>(); }

Answers EntropyOf(const Answers& chances) {
  return chances.unaryExpr([](double p) { return p > 0 ? -p * std::log(p) : 0; }).colwise().sum();
}

// Some consecutive rows, and what the networks make of them.
struct Findings {
  Index begin;
  Index count;
  // Probabilities; or each target's value, and then each one's variance.
  Answers mean{};
  // Entropies, or variances.
  Answers epistemic{};
  Answers aleatory{};
  Answers embedding{};
  Answers attention{};
};

void Write(const Answers& answers, Index begin, Column& column) {
  std::copy_n(answers.data(), answers.size(), &column.numbers[begin * answers.rows()]);
}

bool Asks(const Reply& reply, std::initializer_list<std::string_view> outputs) {
  return std::ranges::any_of(reply.columns, [&](const Column& column) {
    return std::ranges::count(outputs, column.name) > 0;
  });
}

class SupervisedModel final : public Model {
 public:
  SupervisedModel(state::Predictor saved, network::Inputs inputs, SupervisedNetwork net,
                  v1::ModelSchema schema)
      : saved_(std::move(saved)),
        inputs_(std::move(inputs)),
        net_(std::move(net)),
        schema_(std::move(schema)),
        bytes_(SupervisedBytes(saved_)) {
    DescribeOutputs();
  }

  [[nodiscard]] const v1::ModelSchema& schema() const override { return schema_; }
  [[nodiscard]] int64_t bytes() const override { return bytes_; }
  [[nodiscard]] std::string Save() const override { return saved_.SerializeAsString(); }
  [[nodiscard]] double RowWork() const override {
    return net_.footprint.row.multiplications * opinions();
  }

  [[nodiscard]] std::vector<int32_t> Shape(const std::string& output,
                                           int64_t /*rows*/) const override {
    const network::Extent patches = net_.backbone.patches();
    if (output == kAttention) {
      const std::vector<int32_t> shape = {static_cast<int32_t>(patches.height),
                                          static_cast<int32_t>(patches.width)};
      return {shape.begin() + (inputs_.layout().row.is_image() ? 0 : 1), shape.end()};
    }
    if (output == kEmbedding) {
      return {static_cast<int32_t>(net_.backbone.features())};
    }
    if (output == kProbabilities) {
      return {schema_.classes_size()};
    }
    return targets() > 1 ? std::vector{targets()} : std::vector<int32_t>();
  }

  absl::Status Predict(const Table& table, const Context& context, Reply& reply) const override {
    const bool doubts =
        Asks(reply, {kStd, kLower, kUpper, kEpistemicStd, kAleatoryStd, kEpistemic, kAleatory});
    const bool looks_inside = Asks(reply, {kEmbedding, kAttention});
    return ForBatches(table, context, reply, [&](Tape& tape, const Batch& batch, Index begin) {
      Findings found = {begin, batch.values.rows};
      std::vector<Answers> members;
      for (int member = 0; member < state().members_size(); ++member) {
        members.push_back(Ask(tape, member, batch));
        found.mean = member == 0 ? members.back() : Answers(found.mean + members.back());
      }
      found.mean /= state().members_size();
      if (doubts) {
        Weigh(tape, batch, members, context, found);
      }
      if (looks_inside) {
        LookInside(tape, batch, found);
      }
      for (Column& column : reply.columns) {
        Fill(found, column);
      }
    });
  }

  absl::Status Sample(const Table& table, const Draws& draws, const Context& context,
                      Reply& reply) const override {
    // A draw keeps its opinion at every row, so it is one function.
    std::vector<std::vector<int>> draws_of(opinions());
    Random choices = context.Stream("opinions");
    for (int draw = 0; draw < draws.count; ++draw) {
      draws_of[choices.Below(opinions())].push_back(draw);
    }
    if (opinions() == 1 && targets() > 0 && !draws.noisy) {
      reply.warnings.emplace_back(
          "the model is one network with no dropout passes, so its draws are all alike; ask for "
          "noisy ones, or fit with members or dropout");
    }
    return ForBatches(table, context, reply, [&](Tape& tape, const Batch& batch, Index begin) {
      Random random = context.Stream("draws", begin);
      for (int opinion = 0; opinion < opinions() && context.Check().ok(); ++opinion) {
        const Answers answers =
            draws_of[opinion].empty() ? Answers() : Opinion(tape, opinion, batch);
        for (const int draw : draws_of[opinion]) {
          for (Index row = 0; row < answers.cols(); ++row) {
            Draw(answers.col(row), draws.noisy, random, (begin + row) * draws.count + draw, reply);
          }
        }
      }
    });
  }

 private:
  [[nodiscard]] const state::Supervised& state() const { return saved_.supervised(); }
  // Of a regression.
  [[nodiscard]] int32_t targets() const { return state().scales_size(); }
  [[nodiscard]] int opinions() const {
    return state().members_size() * std::max(state().dropout_passes(), 1);
  }

  void DescribeOutputs() {
    const bool several = opinions() > 1;
    if (targets() == 0) {
      AddClassOutputs(schema_);
      AddOutput(schema_, kAleatory, false, "The entropy that more training data would not remove.");
    } else {
      AddOutput(schema_, kPrediction, true, "The expected value.");
      AddOutput(schema_, kStd, true, "The deviation of a new reading: both of its parts together.");
      AddOutput(schema_, kLower, false, "The lower end of a 95% interval for a new reading.");
      AddOutput(schema_, kUpper, false, "The upper end of that interval.");
      AddOutput(schema_, kAleatoryStd, false, "The noise, which more data would not remove.");
    }
    if (several) {
      AddOutput(schema_, targets() == 0 ? kEpistemic : kEpistemicStd, false,
                "How far the members or dropout passes disagree. More data would lower it.");
    }
    AddOutput(schema_, kEmbedding, false, "The first member's last hidden values.");
    if (state().backbone().class_token()) {
      AddOutput(schema_, kAttention, false,
                "How much the class token attends to each patch, in the last block. It sums to 1.");
    }
  }

  // Sizes the reply. Then gives `use` each run of rows, with a tape that it may reset.
  absl::Status ForBatches(const Table& table, const Context& context, Reply& reply,
                          absl::FunctionRef<void(Tape&, const Batch&, Index begin)> use) const {
    ASSIGN_OR_RETURN(const network::MatchedRows rows, inputs_.Match(table, reply.warnings));
    for (Column& column : reply.columns) {
      column.numbers.resize(table.rows() * column.width());
    }
    return net_.footprint.ForShards(table.rows(), context,
                                    [&](Tape& tape, Index begin, Index count) {
                                      Tape holder;
                                      use(tape, inputs_.Take(holder, rows, begin, count), begin);
                                    });
  }

  // One member's answers, as in Findings::mean. A pass counts from 1, and 0 has dropout off.
  Answers Ask(Tape& tape, int member, const Batch& batch, int pass = 0) const {
    tape.Reset(state().members(member).values().data());
    if (pass > 0) {
      tape.EnableDropout(2 * (member * state().dropout_passes() + pass));
    }
    const Tensor features = net_.backbone(tape, batch);
    const Answers values = AnswersOf(net_.head(tape, features));
    const auto exp = [](double x) { return std::exp(x); };
    if (targets() == 0) {
      const Answers weights = (values.rowwise() - values.colwise().maxCoeff()).unaryExpr(exp);
      return weights.rowwise() / weights.colwise().sum();
    }
    // Far from the data, the log of a variance would grow without end.
    constexpr double kLargestLog = 5;
    Answers both(2 * targets(), values.cols());
    both << values, AnswersOf(net_.noise_head(tape, features)).min(kLargestLog).unaryExpr(exp);
    for (int target = 0; target < targets(); ++target) {
      const state::TargetScale& scale = state().scales(target);
      auto variances = both.row(targets() + target);
      variances = scale.noise_gain() * variances + scale.noise_floor();
    }
    return both;
  }

  // Each row goes through alone, so that all meet the same masks, whatever their batch.
  Answers Opinion(Tape& tape, int opinion, const Batch& batch) const {
    const int passes = state().dropout_passes();
    if (passes == 0) {
      return Ask(tape, opinion, batch);
    }
    Answers answers(targets() == 0 ? schema_.classes_size() : 2 * targets(), batch.values.rows);
    for (int32_t row = 0; row < batch.values.rows; ++row) {
      Tensor::Node values = {batch.values.row(row), nullptr, false};
      const Batch one = {
          {&values, 1, batch.values.columns},
          TakeSequences(batch.sequences, inputs_.layout().sequence.channels, {&row, 1})};
      answers.col(row) = Ask(tape, opinion / passes, one, opinion % passes + 1);
    }
    return answers;
  }

  // The law of total variance; for classes, the same split of the entropy.
  void Weigh(Tape& tape, const Batch& batch, const std::vector<Answers>& members,
             const Context& context, Findings& found) const {
    const Index width = std::max(targets(), 1);
    Answers shift = Answers::Zero(found.mean.rows(), found.count);
    Answers spread = Answers::Zero(width, found.count);
    for (int opinion = 0; opinion < opinions() && context.Check().ok(); ++opinion) {
      const Answers own =
          state().dropout_passes() == 0 ? members[opinion] : Opinion(tape, opinion, batch);
      shift += (own - found.mean) / opinions();
      spread +=
          (targets() == 0 ? EntropyOf(own) : Answers((own - found.mean).topRows(width).square())) /
          opinions();
    }
    if (targets() == 0) {
      found.aleatory = spread;
      found.epistemic = (EntropyOf(found.mean + shift) - spread).max(0);
    } else {
      found.aleatory = found.mean.bottomRows(width);
      found.epistemic = (spread - shift.topRows(width).square()).max(0);
    }
  }

  void LookInside(Tape& tape, const Batch& batch, Findings& found) const {
    tape.Reset(state().members(0).values().data());
    std::vector<float> attention;
    found.embedding = AnswersOf(net_.backbone(tape, batch, &attention));
    if (state().backbone().class_token()) {
      const Index patches = net_.backbone.patches().pixels();
      constexpr double kLeast = 1e-30;
      const Answers shares = Eigen::ArrayXXf::Map(attention.data(), patches + 1, found.count)
                                 .bottomRows(patches)
                                 .cast<double>() +
                             kLeast;
      found.attention = shares.rowwise() / shares.colwise().sum();
    }
  }

  void Fill(const Findings& found, Column& column) const {
    const std::string& name = column.name;
    if (name == kEmbedding || name == kAttention) {
      Write(name == kEmbedding ? found.embedding : found.attention, found.begin, column);
    } else if (name == kEpistemic || name == kAleatory) {
      Write(name == kEpistemic ? found.epistemic : found.aleatory, found.begin, column);
    } else if (targets() == 0) {
      WriteClasses(found.mean.matrix(), found.begin, column);
    } else {
      Write(InUnits(found, name), found.begin, column);
    }
  }

  [[nodiscard]] Answers InUnits(const Findings& found, const std::string& name) const {
    const bool located = name == kPrediction || name == kLower || name == kUpper;
    Answers answers = name == kPrediction     ? Answers(found.mean.topRows(targets()))
                      : name == kEpistemicStd ? Answers(found.epistemic.sqrt())
                      : name == kAleatoryStd  ? Answers(found.aleatory.sqrt())
                                              : Answers((found.epistemic + found.aleatory).sqrt());
    if (name == kLower || name == kUpper) {
      answers = found.mean.topRows(targets()) + (name == kLower ? -kNormal95 : kNormal95) * answers;
    }
    for (int target = 0; target < targets(); ++target) {
      const state::TargetScale& scale = state().scales(target);
      answers.row(target) = answers.row(target) * scale.scale() + (located ? scale.centre() : 0);
    }
    return answers;
  }

  void Draw(const Eigen::Ref<const Eigen::ArrayXd>& answer, bool noisy, Random& random, Index place,
            Reply& reply) const {
    if (targets() == 0) {
      reply.columns[0].numbers[place] = DrawIndex(answer, random);
    }
    for (int target = 0; target < targets(); ++target) {
      const double noise = noisy ? std::sqrt(answer[targets() + target]) * random.Normal() : 0;
      const state::TargetScale& scale = state().scales(target);
      reply.columns[target].numbers[place] =
          scale.centre() + scale.scale() * (answer[target] + noise);
    }
  }

  state::Predictor saved_;
  network::Inputs inputs_;
  SupervisedNetwork net_;
  v1::ModelSchema schema_;
  int64_t bytes_;
};

}  // namespace

int64_t SupervisedBytes(const state::Predictor& state) {
  const state::Supervised& own = state.supervised();
  return state.ByteSizeLong() + network::Inputs::Bytes(own.inputs()) +
         network::PositionBytes(own.backbone().attention()) +
         4 * (own.targets().SpaceUsedExcludingSelfLong() + own.backbone().ByteSizeLong());
}

absl::StatusOr<std::shared_ptr<const Model>> MakeSupervisedModel(state::Predictor state) {
  const state::Supervised& own = state.supervised();
  ASSIGN_OR_RETURN(network::Inputs inputs, network::Inputs::Load(own.inputs()));
  const bool sound = !own.targets().empty() &&
                     (Classifies(own) ? own.targets_size() == 1 && own.scales().empty()
                                      : own.scales_size() == own.targets_size()) &&
                     own.dropout_passes() >= 0 &&
                     int64_t{own.dropout_passes()} * own.members_size() <= kMostOpinions &&
                     (!own.backbone().class_token() ||
                      (own.backbone().has_attention() && !own.inputs().has_sequence()));
  if (!sound) {
    return absl::DataLossError("its targets or its dropout passes are damaged");
  }
  ASSIGN_OR_RETURN(v1::ModelSchema schema, SchemaOf(inputs.Schemas(), own.targets(0)));
  for (int i = 1; i < own.targets_size(); ++i) {
    schema.add_targets(own.targets(i).name());
  }
  ASSIGN_OR_RETURN(SupervisedNetwork net,
                   SupervisedNetwork::Of(own, inputs.layout(), own.members_size()));
  RETURN_IF_ERROR(net.footprint.Check(own.members()));
  return std::make_shared<SupervisedModel>(std::move(state), std::move(inputs), std::move(net),
                                           std::move(schema));
}

}  // namespace leadline::neural
