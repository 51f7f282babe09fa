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
  return settings[algorithm];
}

bool ReadsNumbers(const std::string& algorithm) { return algorithm != "markov_chain"; }

bool IsScored(const std::string& algorithm) { return algorithm != "simclr"; }

}  // namespace leadline
