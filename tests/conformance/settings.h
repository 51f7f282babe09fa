#pragma once

#include <map>
#include <string>

namespace leadline {

// The options with which the suite tries an algorithm. Most keep their defaults; these would be too
// slow with them, or need to be told what to do.
std::map<std::string, std::string> SettingsFor(const std::string& algorithm);

// False for an algorithm whose one input is a category. The suite gives it that column alone.
bool ReadsNumbers(const std::string& algorithm);

// False for an algorithm whose inputs are all numbers. Its target does not depend on the category.
bool ReadsCategories(const std::string& algorithm);

// False for an algorithm that, with no target, gives nothing by which to score a row.
bool IsScored(const std::string& algorithm);

}  // namespace leadline
