// Every operation against PyTorch, in both precisions, and against finite differences.
#include <map>

#include "core/autodiff/losses.h"
#include "core/autodiff/pooling.h"
#include "core/autodiff/transformer.h"
#include "gmock/gmock.h"

namespace leadline::autodiff {
namespace {

using ::testing::DoubleNear;
using ::testing::Pointwise;

struct Outcome {
  std::vector<double> outputs;
  std::vector<double> gradient;
};

const std::map<std::string, Outcome>& PyTorch() {
  static const std::map<std::string, Outcome> outcomes = {
#include "tests/core/autodiff/pytorch_reference.inc"
  };
  return outcomes;
}

// The cases of pytorch_reference.py. A braced list is evaluated in order, and arguments are not.
template <typename T>
class Cases {
 public:
  explicit Cases(Tape<T>& tape) : tape_(tape) {}

  Tensor<T> Of(const std::string& name) {
    const std::map<std::string, std::function<Tensor<T>()>> cases = {
        {"exp", [&] { return Activate(tape_, Take(3, 3), Activation::kExp); }},
        {"product", [&] { return Of(MatrixProduct<T>, {Take(2, 3), Take(3, 2)}); }},
        {"convolution", [&] { return Convolution({4, 5}, {{3, 3}, {1, 1}, {1, 1}}); }},
        {"strided_convolution", [&] { return Convolution({6, 5}, {{3, 2}, {2, 3}, {0, 1}}); }},
        {"convolution_1d", [&] { return Convolution({1, 9}, {{1, 5}, {1, 2}, {0, 2}}); }},
        {"max_pool", [&] { return MaxPool(tape_, TakeImages({4, 5}), {2, 2}).pixels; }},
        {"mean_pool", [&] { return MeanPool(tape_, TakeImages({3, 6}), {2, 3}).pixels; }},
        {"upsample", [&] { return Upsample(tape_, TakeImages({2, 3}), {4, 7}).pixels; }},
        {"layer_norm", [&] { return Apply<NormLayer>(Take(3, 11), 11); }},
        {"embedding", [&] { return TakeRows(tape_, Take(4, 3), {3, 0, 3}); }},
        {"add", [&] { return Of(Add<T>, {Take(2, 5), Take(2, 5)}, -0.5); }},
        {"add_to_groups", [&] { return Of(AddToGroups<T>, {Take(6, 3), Take(2, 3)}); }},
        {"multiply", [&] { return Scale(tape_, Of(Multiply<T>, {Take(2, 5), Take(2, 5)}), 3); }},
        {"columns",
         [&] { return Of(JoinColumns<T>, {TakeColumns(tape_, Take(2, 5), 1, 2), Take(2, 3)}); }},
        {"rows",
         [&] {
           return MeanOfRuns(tape_, Of(JoinRows<T>, {Take(2, 3), Take(3, 3)}), {{0, 4}, {4, 1}});
         }},
        {"causal_attention", [&] { return Attention(own_, true); }},
        {"cross_attention", [&] { return Attention(other_, false); }},
        {"encoder_block", [&] { return Block(false); }},
        {"decoder_block", [&] { return Block(true); }},
        {"cross_entropy",
         [&] { return CrossEntropy(tape_, Take(3, 5), std::array{2, 0, 4}, weights_); }},
        {"squared_error", [&] { return SquaredError(tape_, Take(3, 2), Quarters(), weights_); }},
        {"deviance", [&] { return NormalDeviance(tape_, Take(3, 2), Quarters(), weights_); }},
        {"divergence", [&] { return DivergenceFromStandard(tape_, Take(3, 4), weights_); }},
        {"contrastive", [&] { return ContrastiveLoss(tape_, Take(6, 5), 0.3); }},
        {"dropout", [&] {
           tape_.EnableDropout(7);
           return Dropout(tape_, Take(4, 5), 0.3);
         }}};
    const auto found = cases.find(name);
    return found == cases.end() ? Apply<DenseLayer>(Take(3, 4), 4, 5, ActivationNamed(name))
                                : found->second();
  }

 private:
  Tensor<T> Take(Index rows, Index columns) { return tape_.Use(parameters_.Add(rows, columns)); }
  Images<T> TakeImages(Extent extent) { return {Take(2 * extent.pixels(), 2), extent}; }

  template <typename Operation, typename... More>
  Tensor<T> Of(Operation operation, std::array<Tensor<T>, 2> pair, More... more) {
    return operation(tape_, pair[0], pair[1], more...);
  }

  template <typename Layer, typename Input, typename... Settings>
  Input Apply(const Input& x, Settings... settings) {
    return Layer(parameters_, settings...)(tape_, x);
  }

  Tensor<T> Quarters() {
    const Tensor<T> quarters = tape_.Constant(3, 2);
    std::generate_n(quarters.values(), 6, [i = 0]() mutable { return T(i++) / 4; });
    return quarters;
  }

  Tensor<T> Convolution(Extent extent, const Window& window) {
    return Apply<ConvolutionLayer>(TakeImages(extent), window, 2, 3).pixels;
  }

  Tensor<T> Attention(const std::vector<Run>& keys, bool causal) {
    const Tensor<T> queries = Take(13, 4);
    return Attend(tape_, queries, Take(keys.back().begin + keys.back().size, 8), 4,
                  {own_, keys, 2, causal});
  }

  Tensor<T> Block(bool crosses) {
    const Sequences<T> x = {Take(13, 4), own_};
    const Sequences<T> other = {Take(crosses ? 8 : 0, 4), other_};
    return Transformer(parameters_, {4, 2, 1, 6, 0, crosses, crosses})(tape_, x, {.other = &other});
  }

  Tape<T>& tape_;
  Parameters parameters_;
  const std::vector<Run> own_ = {{0, 3}, {3, 1}, {4, 9}};
  const std::vector<Run> other_ = {{0, 2}, {2, 5}, {7, 1}};
  const std::vector<float> weights_ = {0.5, 1, 2};
};

std::vector<double> Inputs(size_t count) {
  std::vector<double> inputs(count);
  for (size_t i = 0; i < count; ++i) {
    inputs[i] = 0.6 * std::sin(1.7 * static_cast<double>(i * i) + 0.3);
  }
  return inputs;
}

template <typename T>
Outcome Compute(const std::string& name, const std::vector<double>& inputs) {
  const std::vector<T> weights(inputs.begin(), inputs.end());
  std::vector<T> gradient(weights.size());
  Tape<T> tape;
  tape.Reset(weights.data(), gradient.data());
  const Tensor<T> y = Cases<T>(tape).Of(name);
  std::vector<T> slopes(y.size());
  std::ranges::generate(slopes, [j = 0]() mutable { return std::cos(j++); });
  tape.AddGradient(y, slopes.data());
  tape.Backward();
  return {{y.values(), y.values() + y.size()}, {gradient.begin(), gradient.end()}};
}

void ExpectFiniteDifferences(const std::string& name, size_t count) {
  constexpr double kStep = 1e-6;
  const std::vector<double> inputs = Inputs(count);
  const std::vector<double> gradient = Compute<double>(name, inputs).gradient;
  for (size_t i = 0; i < count; ++i) {
    double difference = 0;
    for (const double sign : {-1.0, 1.0}) {
      std::vector<double> moved = inputs;
      moved[i] += sign * kStep;
      const std::vector<double> outputs = Compute<double>(name, moved).outputs;
      for (size_t j = 0; j < outputs.size(); ++j) {
        difference += sign * outputs[j] * std::cos(j);
      }
    }
    EXPECT_NEAR(gradient[i], difference / (2 * kStep), 1e-7) << name << ", input " << i;
  }
}

TEST(Operations, GivePyTorchsOutputsAndGradients) {
  for (const auto& [name, expected] : PyTorch()) {
    const std::vector<double> inputs = Inputs(expected.gradient.size());
    for (const auto& [found, tolerance] : {std::pair(Compute<double>(name, inputs), 1e-7),
                                           std::pair(Compute<float>(name, inputs), 2e-5)}) {
      EXPECT_THAT(found.outputs, Pointwise(DoubleNear(tolerance), expected.outputs)) << name;
      EXPECT_THAT(found.gradient, Pointwise(DoubleNear(tolerance), expected.gradient)) << name;
    }
  }
}

TEST(Operations, HaveTheGradientsOfFiniteDifferences) {
  for (const auto& [name, expected] : PyTorch()) {
    ExpectFiniteDifferences(name, expected.gradient.size());
  }
  ExpectFiniteDifferences("dropout", 20);
}

TEST(Operations, MeasureWhatTheyWouldTake) {
  for (const auto& [name, expected] : PyTorch()) {
    const std::vector<double> inputs = Inputs(expected.gradient.size());
    std::vector<double> gradient(inputs.size());
    Tape<double> real;
    real.Reset(inputs.data(), gradient.data());
    Cases<double>(real).Of(name);
    Tape<double> measured;
    measured.ResetToMeasure();
    Cases<double>(measured).Of(name);
    EXPECT_EQ(measured.cost().bytes, real.cost().bytes) << name;
  }
}

TEST(Dropout, DropsItsShareAndKeepsTheMean) {
  Tape<float> tape;
  tape.Reset(nullptr);
  const Tensor<float> ones = tape.Constant(400, 250);
  ones.matrix().setOnes();
  EXPECT_EQ(Dropout(tape, ones, 0.2).values(), ones.values());
  tape.EnableDropout(3);
  const Eigen::ArrayXXf first = Dropout(tape, ones, 0.2).matrix();
  const Eigen::ArrayXXf second = Dropout(tape, ones, 0.2).matrix();
  EXPECT_NEAR((first == 0).count(), 20000, 500);
  EXPECT_NEAR(first.mean(), 1, 0.01);
  EXPECT_NEAR((first == 0 && second == 0).count(), 4000, 250);
}

TEST(Transformer, GivesTheSameTokenByTokenAsAllAtOnce) {
  Parameters parameters;
  const Transformer transformer(parameters, {8, 2, 2, 16, 0, true, true});
  const Parameter tokens = parameters.Add(5, 8, 0, 1);
  const Parameter others = parameters.Add(3, 8, 0, 1);
  Random random(0);
  const std::vector<double> weights = parameters.Draw<double>(random);
  Tape<double> tape;
  tape.Reset(weights.data());
  const Sequences<double> other = {tape.Use(others), {{0, 3}}};
  const Tensor<double> whole =
      transformer(tape, Sequences<double>{tape.Use(tokens), {{0, 5}}}, {.other = &other});
  TokenMemory<double> memory = {.capacity = 5};
  for (const std::vector<int32_t>& next : {std::vector{0, 1}, {2}, {3, 4}}) {
    const Sequences<double> part = {TakeRows(tape, tape.Use(tokens), next),
                                    {{0, std::ssize(next)}}};
    const Tensor<double> found = transformer(tape, part, {&other, &memory});
    EXPECT_TRUE(found.matrix().isApprox(whole.matrix().middleRows(next[0], next.size()), 1e-12));
  }
}

TEST(Sinusoids, AreSinesAndCosinesInTurn) {
  EXPECT_THAT(SinusoidTable<double>(2, 4),
              Pointwise(DoubleNear(1e-15), std::array{0.0, 1.0, 0.0, 1.0, std::sin(1), std::cos(1),
                                                      std::sin(0.01), std::cos(0.01)}));
}

}  // namespace
}  // namespace leadline::autodiff
