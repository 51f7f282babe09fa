#include "core/catalog/catalog.h"

#include "core/base/spelling.h"
#include "core/base/status.h"
#include "core/cluster/cluster_learners.h"
#include "core/distribution/distribution_learner.h"
#include "core/embedding/map_learners.h"
#include "core/embedding/pca_learner.h"
#include "core/generative/learners.h"
#include "core/gp/gp_learner.h"
#include "core/kernel_machine/learners.h"
#include "core/linear/learners.h"
#include "core/markov/learners.h"
#include "core/neural/learners.h"
#include "core/physics/pinn_learner.h"
#include "core/tree/learners.h"

namespace leadline {

const std::vector<Algorithm>& Catalog() {
  constexpr Capabilities kTrees = {
      .regression = true, .classification = true, .weights = true, .samples = true};
  constexpr Capabilities kMarkov = {
      .generates = true, .independent_rows = false, .optional_data = true};
  constexpr Capabilities kNetwork = {.regression = true,
                                     .classification = true,
                                     .several_targets = true,
                                     .weights = true,
                                     .samples = true,
                                     .continues = true};
  constexpr Capabilities kTransformer = [&] {
    Capabilities can = kNetwork;
    can.optional_target = can.sequence_targets = true;
    return can;
  }();
  constexpr Capabilities kGenerative = {
      .generates = true, .optional_target = true, .continues = true};
  static const std::vector<Algorithm> catalog = {
      {"gp", MakeGpLearner(), {.regression = true, .several_targets = true, .samples = true}},
      {"ols", MakeOlsLearner(), {.regression = true, .weights = true, .samples = true}},
      {"ridge", MakeRidgeLearner(), {.regression = true, .weights = true, .samples = true}},
      {"lasso", MakeLassoLearner(), {.regression = true, .weights = true, .samples = true}},
      {"logistic",
       MakeLogisticLearner(),
       {.classification = true, .weights = true, .samples = true}},
      {"distribution", MakeDistributionLearner(), {.weights = true, .generates = true}},
      {"pca", MakePcaLearner(), {.weights = true, .generates = true}},
      {"tsne", MakeTsneLearner(), {}},
      {"umap", MakeUmapLearner(), {}},
      {"kmeans", MakeKMeansLearner(), {.weights = true, .generates = true}},
      {"gmm", MakeGmmLearner(), {.weights = true, .generates = true}},
      {"markov_chain", MakeMarkovChainLearner(), kMarkov},
      {"hmm", MakeHmmLearner(), kMarkov},
      {"kernel_perceptron",
       MakeKernelPerceptronLearner(),
       {.classification = true, .weights = true, .samples = true}},
      {"svm",
       MakeSvmLearner(),
       {.regression = true, .classification = true, .weights = true, .samples = true}},
      {"pinn",
       MakePinnLearner(),
       {.regression = true,
        .several_targets = true,
        .samples = true,
        .optional_target = true,
        .optional_data = true}},
      {"tree", MakeTreeLearner(), kTrees},
      {"random_forest", MakeRandomForestLearner(), kTrees},
      {"gradient_boosting", MakeGradientBoostingLearner(), kTrees},
      {"mlp", MakeMlpLearner(), kNetwork},
      {"cnn", MakeCnnLearner(), kNetwork},
      {"transformer", MakeTransformerLearner(), kTransformer},
      {"vit", MakeVitLearner(), kNetwork},
      {"autoencoder", MakeAutoencoderLearner(), {.continues = true}},
      {"simclr", MakeSimclrLearner(), {.optional_target = true, .continues = true}},
      {"vae", MakeVaeLearner(), kGenerative},
      {"diffusion", MakeDiffusionLearner(), kGenerative},
  };
  return catalog;
}

absl::StatusOr<const Algorithm*> FindAlgorithm(std::string_view name) {
  std::vector<std::string> names;
  for (const Algorithm& algorithm : Catalog()) {
    if (algorithm.name == name) {
      return &algorithm;
    }
    names.push_back(algorithm.name);
  }
  return InvalidArgument("there is no algorithm %s%s", Quoted(name), DidYouMean(name, names));
}

}  // namespace leadline
