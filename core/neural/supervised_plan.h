// Works out a supervised fit's inputs, layers and defaults from its options and its table.
#pragma once

#include <string>

#include "core/network/augmentation.h"
#include "core/network/course.h"
#include "core/neural/supervised_network.h"

namespace leadline::neural {

enum class Family { kMlp, kCnn, kTransformer, kVit };

// The options of any of the four. Those that an algorithm lacks are left empty.
struct SupervisedRequest {
  Family family;
  v1::TrainingOptions training;
  v1::UncertaintyOptions uncertainty;
  state::Backbone layers{};
  v1::SignalOptions signal{};
  v1::AugmentOptions augmentation{};
  std::string sequence{};
  std::string tokens{};
};

struct SupervisedPlan {
  // All but the scaling of the rows and of the targets, and the weights. A fit that goes on from a
  // stored model has those too.
  state::Supervised state;
  // The features whose scaling is still to be fitted.
  network::RowRequest rows;
  network::Layout layout;
  network::Augmentation augmentation;
  SupervisedNetwork net;
  network::Course course;

  // It is quick.
  static absl::StatusOr<SupervisedPlan> Of(const TrainingData& data,
                                           const SupervisedRequest& request);
};

}  // namespace leadline::neural
