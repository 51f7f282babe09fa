// What a split gains, kept up to date as rows move one by one from its right side to its left.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "core/tree/node.h"

namespace leadline::tree {

enum class Impurity { kVariance, kGini, kEntropy };

// The rows of a node, summed.
struct Tally {
  double weight = 0;
  double mean = 0;
  // The weight of each class that is there, by Item::label. Empty if the mean says it all.
  std::vector<double> classes;
};

// A gain is left as a fraction, since comparing two of them then takes no division.
struct Fraction {
  double top;
  double bottom;
};

// What is left of a total. Among wildly unequal weights the difference could round to nothing.
inline double Rest(double total, double part) { return std::max(total - part, 1e-9 * total); }

// Also serves for the Gini impurity of two classes, which is twice the variance of their indexes.
class VarianceGain {
 public:
  VarianceGain(const Tally& tally, double factor)
      : total_(tally.weight), mean_(tally.mean), factor_(factor * tally.weight) {}

  void Move(const Item& item) {
    weight_ += item.weight;
    excess_ += item.weight * (item.target - mean_);
  }
  [[nodiscard]] Fraction gain() const {
    return {factor_ * excess_ * excess_, weight_ * Rest(total_, weight_)};
  }

 private:
  double total_;
  double mean_;
  double factor_;
  double weight_ = 0;
  double excess_ = 0;
};

// Both impurities of classes rest on each side's sum of a term in every class's weight.
template <typename Term>
class ClassGain {
 public:
  // `left` is room for the weight of each class.
  ClassGain(const Tally& tally, Term term, std::vector<double>& left)
      : term_(term), total_(tally.weight), classes_(tally.classes.data()) {
    left.assign(tally.classes.size(), 0);
    left_ = left.data();
    for (const double weight : tally.classes) {
      right_sum_ += term(weight);
    }
    whole_ = term.Purity(right_sum_, total_);
  }

  void Move(const Item& item) {
    const double left = left_[item.label];
    const double right = classes_[item.label] - left;
    left_[item.label] = left + item.weight;
    weight_ += item.weight;
    left_sum_ += term_(left + item.weight) - term_(left);
    right_sum_ += term_(right - item.weight) - term_(right);
  }
  [[nodiscard]] Fraction gain() const {
    return term_.Gain(left_sum_, weight_, right_sum_, Rest(total_, weight_), whole_);
  }

 private:
  Term term_;
  double total_;
  const double* classes_;
  double* left_;
  double whole_;
  double weight_ = 0;
  double left_sum_ = 0;
  double right_sum_ = 0;
};

struct GiniTerm {
  double operator()(double weight) const { return weight * weight; }
  static double Purity(double sum, double weight) { return sum / weight; }
  static Fraction Gain(double left_sum, double left, double right_sum, double right, double whole) {
    return {left_sum * right + right_sum * left - whole * left * right, left * right};
  }
};

// In bits.
struct EntropyTerm {
  // Its value at each whole number, if all the weights are whole.
  std::span<const double> table;

  double operator()(double weight) const {
    if (!table.empty()) {
      return table[static_cast<int>(weight)];
    }
    return weight > 0 ? weight * std::log2(weight) : 0;
  }
  [[nodiscard]] double Purity(double sum, double weight) const { return sum - (*this)(weight); }
  [[nodiscard]] Fraction Gain(double left_sum, double left, double right_sum, double right,
                              double whole) const {
    return {Purity(left_sum, left) + Purity(right_sum, right) - whole, 1};
  }
};

}  // namespace leadline::tree
