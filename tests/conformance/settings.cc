#include "tests/conformance/settings.h"

namespace leadline {

std::map<std::string, std::string> SettingsFor(const std::string& algorithm) {
  std::map<std::string, std::map<std::string, std::string>> settings;
  return settings[algorithm];
}

bool ReadsNumbers(const std::string& algorithm) { return algorithm != "markov_chain"; }

}  // namespace leadline
