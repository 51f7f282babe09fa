#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace leadline {

// The end of a message about an unknown `name`: `; did you mean "x"?` if one of `known` is close to
// it, and otherwise `; the choices are "x", "y"`, cut short if there are many.
std::string DidYouMean(std::string_view name, const std::vector<std::string>& known);

// The first few of `texts`, each in quotes, with commas between them.
std::string QuotedList(const std::vector<std::string>& texts);

}  // namespace leadline
