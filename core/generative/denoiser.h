// The network of a diffusion model: a perceptron of residual blocks which, for an image or a
// spectrum, lies at the bottom of a U-Net (Ronneberger, Fischer and Brox, 2015). There it sees the
// whole signal and the row's other inputs. Each block is told the level of noise and the class.
#pragma once

#include <span>
#include <vector>

#include "absl/status/status.h"
#include "core/autodiff/layers.h"
#include "core/generative/noise_schedule.h"
#include "core/network/layout.h"
#include "leadline/v1/generative.pb.h"

namespace leadline::generative {

// Fills in the defaults that are worked out, and checks the options, which may be untrusted.
absl::Status ResolveDenoising(v1::DenoisingOptions& options, const network::RowLayout& layout);

class Denoiser {
 public:
  Denoiser() = default;
  // The options are resolved.
  Denoiser(autodiff::Parameters& parameters, const v1::DenoisingOptions& options,
           const network::RowLayout& layout, int32_t classes);

  // As many values as it is given. There is a level and a class for each row, or one of each for
  // all.
  network::Tensor operator()(network::Tape& tape, const network::Tensor& noisy,
                             std::span<const Level> levels, std::span<const int32_t> classes) const;

 private:
  using Images = network::Images;
  using Tape = network::Tape;
  using Tensor = network::Tensor;

  struct Block {
    autodiff::NormLayer norm;
    autodiff::DenseLayer shift;
    autodiff::ConvolutionLayer filter;
    autodiff::DenseLayer mixer;

    Block(autodiff::Parameters& parameters, const autodiff::Window& window, Index channels);
    Images operator()(Tape& tape, const Images& x, const Tensor& condition) const;
  };

  // One resolution of the U-Net. The top one has no use for `enter` and `leave`, which change the
  // channels from and to those of the one above.
  struct Storey {
    Block down;
    Block up;
    autodiff::DenseLayer enter{};
    autodiff::DenseLayer leave{};
  };

  // Returns how many features there are at the bottom.
  Index AddStoreys(autodiff::Parameters& parameters, const v1::DenoisingOptions& options);
  Tensor Condition(Tape& tape, std::span<const Level> levels,
                   std::span<const int32_t> classes) const;
  Tensor Perceived(Tape& tape, const Tensor& features, const Tensor& condition) const;
  Tensor Convolved(Tape& tape, const Tensor& noisy, const Tensor& condition) const;
  Tensor Unpatched(Tape& tape, const Images& patches) const;

  network::RowLayout layout_;
  autodiff::DenseLayer of_level_;
  autodiff::Parameter of_class_;
  autodiff::DenseLayer of_both_;
  autodiff::ConvolutionLayer patcher_;
  std::vector<Storey> storeys_;
  autodiff::DenseLayer unpatcher_;
  autodiff::DenseLayer entry_;
  std::vector<Block> blocks_;
  autodiff::DenseLayer exit_;
  // Magnifies each value that the layers give, as faint noise must be.
  autodiff::DenseLayer gain_;
  // How much of each noisy value passes straight through, as the layers may be narrower than a row.
  autodiff::DenseLayer gate_;
};

}  // namespace leadline::generative
