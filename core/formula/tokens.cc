#include "core/formula/tokens.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include "absl/strings/ascii.h"
#include "core/base/status.h"
#include "core/formula/formula.h"

namespace leadline {
namespace {

using Spelling = std::pair<std::string_view, std::string_view>;

// Each spelling with its meaning, longest first, including what word processors make of them.
constexpr Spelling kSymbols[] = {
    {"**", "^"}, {"==", "=="}, {"!=", "!="}, {"<>", "!="}, {"<=", "<="}, {">=", ">="}, {"≤", "<="},
    {"≥", ">="}, {"≠", "!="},  {"−", "-"},   {"–", "-"},   {"×", "*"},   {"·", "*"},   {"+", "+"},
    {"-", "-"},  {"*", "*"},   {"/", "/"},   {"^", "^"},   {"<", "<"},   {">", ">"},   {"=", "="},
    {"(", "("},  {")", ")"},   {"[", "["},   {"]", "]"},   {",", ","}};
// Each opening mark with its closing one.
constexpr Spelling kQuotes[] = {{"`", "`"}, {"'", "'"}, {"\"", "\""}, {"‘", "’"}, {"“", "”"}};
constexpr std::string_view kNoBreakSpace = "\u00A0";

template <size_t N>
const Spelling* Match(const Spelling (&spellings)[N], std::string_view rest) {
  const auto* found = std::find_if(spellings, spellings + N,
                                   [&](const Spelling& s) { return rest.starts_with(s.first); });
  return found == spellings + N ? nullptr : found;
}

size_t WordLength(std::string_view rest) {
  size_t length = 0;
  for (; length < rest.size(); ++length) {
    const std::string_view here = rest.substr(length);
    const bool letter = static_cast<unsigned char>(here[0]) >= 0x80 &&
                        !here.starts_with(kNoBreakSpace) && Match(kSymbols, here) == nullptr;
    if (!letter && !absl::ascii_isalnum(here[0]) && here[0] != '_') {
      break;
    }
  }
  return length;
}

// Each of these fills in `token` from the start of `rest`, and returns how many bytes it took.

absl::StatusOr<size_t> ReadNumber(std::string_view rest, Token& token) {
  const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), token.number);
  if (error != std::errc()) {
    return FormulaError(token.position, "this is not a number that can be represented");
  }
  token.kind = Token::Kind::kNumber;
  token.text = rest.substr(0, end - rest.data());
  return token.text.size();
}

// A closing mark written twice stands for itself.
absl::StatusOr<size_t> ReadQuoted(std::string_view rest, const Spelling& marks, Token& token) {
  const auto [open, close] = marks;
  token.kind = open == "`" ? Token::Kind::kName : Token::Kind::kText;
  for (size_t from = open.size();;) {
    const size_t end = rest.find(close, from);
    if (end == std::string_view::npos) {
      return FormulaError(token.position, "this " + std::string(open) + " is never closed");
    }
    token.text += rest.substr(from, end - from);
    from = end + close.size();
    if (!rest.substr(from).starts_with(close)) {
      return from;
    }
    token.text += close;
    from += close.size();
  }
}

absl::StatusOr<size_t> ReadToken(std::string_view rest, Token& token) {
  if (absl::ascii_isdigit(rest[0]) ||
      (rest[0] == '.' && rest.size() > 1 && absl::ascii_isdigit(rest[1]))) {
    return ReadNumber(rest, token);
  }
  if (const Spelling* marks = Match(kQuotes, rest)) {
    return ReadQuoted(rest, *marks, token);
  }
  if (const Spelling* symbol = Match(kSymbols, rest)) {
    token.kind = Token::Kind::kSymbol;
    token.text = symbol->second;
    return symbol->first.size();
  }
  const std::string word(rest.substr(0, WordLength(rest)));
  if (word.empty()) {
    const bool logical = rest[0] == '&' || rest[0] == '|' || rest[0] == '!';
    return FormulaError(token.position, Quoted(rest.substr(0, 1)) + " has no meaning here; " +
                                            (logical ? "write and, or, not"
                                                     : "put a name that has it in `backticks`"));
  }
  const std::string lower = absl::AsciiStrToLower(word);
  // "In" stays a name: it is indium.
  const bool reserved =
      lower == "and" || lower == "or" || lower == "not" || word == "in" || word == "IN";
  token.kind = reserved ? Token::Kind::kSymbol : Token::Kind::kName;
  token.text = reserved ? lower : word;
  return word.size();
}

}  // namespace

absl::StatusOr<std::vector<Token>> Tokenize(std::string_view source) {
  std::vector<Token> tokens;
  int position = 1;
  while (!source.empty()) {
    size_t length = 1;
    if (source.starts_with(kNoBreakSpace)) {
      length = kNoBreakSpace.size();
    } else if (!absl::ascii_isspace(source[0])) {
      Token& token = tokens.emplace_back();
      token.position = position;
      ASSIGN_OR_RETURN(length, ReadToken(source, token));
    }
    position += std::count_if(source.begin(), source.begin() + length,
                              [](unsigned char c) { return (c & 0xC0U) != 0x80U; });
    source.remove_prefix(length);
  }
  tokens.emplace_back().position = position;
  return tokens;
}

}  // namespace leadline
