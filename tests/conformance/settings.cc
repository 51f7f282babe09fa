#include "tests/conformance/settings.h"

namespace leadline {

std::map<std::string, std::string> SettingsFor(const std::string& algorithm) {
  std::map<std::string, std::map<std::string, std::string>> settings;
  return settings[algorithm];
}

}  // namespace leadline
