#include "tests/conformance/settings.h"

namespace leadline {

std::map<std::string, std::string> SettingsFor(const std::string& algorithm) {
  std::map<std::string, std::map<std::string, std::string>> settings;
  settings["mlp"] = {{"hidden", "16"}, {"members", "2"}, {"epochs", "60"}};
  settings["cnn"] = {{"channels", "8"}, {"hidden", "16"}, {"epochs", "80"}};
  settings["transformer"] = settings["vit"] = {
      {"width", "8"}, {"heads", "2"}, {"blocks", "1"}, {"epochs", "60"}, {"dropout_passes", "3"}};
  settings["autoencoder"] = {{"hidden", "8"}, {"epochs", "60"}};
  settings["simclr"] = {{"hidden", "8"}, {"epochs", "20"}, {"batch_size", "32"}};
  settings["vae"] = {{"hidden", "16"}, {"epochs", "100"}};
  settings["diffusion"] = {
      {"width", "16"}, {"blocks", "1"}, {"timesteps", "50"}, {"epochs", "100"}};
  settings["pinn"] = {{"equations", "y_aa + 2500 * y_bb = 0"},
                      {"domain", "a=-1,1; b=100,200"},
                      {"hidden", "6"},
                      {"points", "64"},
                      {"adam_steps", "20"},
                      {"max_iterations", "90"},
                      {"members", "2"}};
  return settings[algorithm];
}

bool ReadsNumbers(const std::string& algorithm) { return algorithm != "markov_chain"; }

bool ReadsCategories(const std::string& algorithm) { return algorithm != "pinn"; }

bool IsScored(const std::string& algorithm) { return algorithm != "simclr"; }

}  // namespace leadline
