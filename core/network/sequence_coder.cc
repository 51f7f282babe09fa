#include "core/network/sequence_coder.h"

#include <algorithm>
#include <cmath>

#include "absl/functional/function_ref.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "core/base/spelling.h"
#include "core/base/status.h"
#include "core/data/cell.h"
#include "core/data/encoder.h"

namespace leadline::network {
namespace {

constexpr size_t kMostWords = 10'000;
// More different whole numbers than this are measurements.
constexpr size_t kMostNumberTokens = 1000;

// A row's numbers, without the gaps at its end.
void NumbersOf(const std::vector<const Column*>& columns, Index row, std::vector<double>& numbers) {
  numbers.clear();
  for (const Column* column : columns) {
    const auto first = column->numbers.begin() + row * column->width();
    numbers.insert(numbers.end(), first, first + column->width());
  }
  while (!numbers.empty() && std::isnan(numbers.back())) {
    numbers.pop_back();
  }
}

// Calls `use` with each token of a row.
void Cut(const std::vector<const Column*>& columns, Index row, const std::string& tokens,
         absl::FunctionRef<void(absl::string_view)> use) {
  if (!columns[0]->is_text()) {
    std::vector<double> numbers;
    NumbersOf(columns, row, numbers);
    for (const double number : numbers) {
      use(NumberText(number + 0.0));
    }
    return;
  }
  const absl::string_view text(columns[0]->text(row).data(), columns[0]->text(row).size());
  if (tokens != "characters") {
    for (const auto word : absl::StrSplit(text, absl::ByAnyChar(" \t\r\n"), absl::SkipEmpty())) {
      use(word);
    }
    return;
  }
  for (size_t begin = 0, end = 1; begin < text.size(); ++end) {
    // In UTF-8 a character goes on through bytes that start with the bits 10.
    if (end == text.size() || (static_cast<unsigned char>(text[end]) >> 6U) != 2) {
      use(text.substr(begin, end - begin));
      begin = end;
    }
  }
}

absl::StatusOr<std::string> KindOfTokens(const std::vector<const Column*>& columns,
                                         const std::string& tokens, bool discrete) {
  const Column& first = *columns[0];
  if (first.is_text()) {
    const auto spaced = std::ranges::count_if(
        first.levels, [](const std::string& text) { return absl::StrContains(text, ' '); });
    return tokens == "characters" || (tokens == "auto" && 2 * spaced < first.levels.size())
               ? "characters"
               : "words";
  }
  const auto whole = [](const Column* column) {
    return std::ranges::all_of(column->numbers,
                               [](double x) { return x == std::floor(x) || std::isnan(x); });
  };
  const bool one_channel = first.shape.size() <= 1 || first.width() == first.shape[0];
  if (tokens == "numbers" && !one_channel) {
    return InvalidArgument(
        "option tokens: column %s has several numbers at each step; leave it out",
        Quoted(first.name));
  }
  return tokens == "numbers" || (discrete && one_channel && std::ranges::all_of(columns, whole))
             ? "numbers"
             : "";
}

// The commonest tokens, in sorted order.
void ChooseVocabulary(const std::vector<const Column*>& columns, state::SequenceCoder& state) {
  absl::flat_hash_map<std::string, int64_t> counts;
  for (Index row = 0; row < columns[0]->rows(); ++row) {
    Cut(columns, row, state.tokens(), [&](absl::string_view token) { ++counts[token]; });
  }
  std::vector<std::pair<int64_t, std::string>> ranked;
  ranked.reserve(counts.size());
  for (const auto& [token, count] : counts) {
    ranked.emplace_back(-count, token);
  }
  std::ranges::sort(ranked);
  ranked.resize(std::min(ranked.size(), kMostWords));
  for (auto& entry : ranked) {
    state.add_vocabulary(std::move(entry.second));
  }
  std::sort(state.mutable_vocabulary()->begin(), state.mutable_vocabulary()->end());
}

void ChooseScales(const std::vector<const Column*>& columns, state::SequenceCoder& state) {
  const Column& first = *columns[0];
  const Index channels = first.shape.empty() ? 1 : first.width() / first.shape[0];
  std::vector<double> joined;
  for (size_t i = 0; i < columns.size() && columns.size() > 1; ++i) {
    joined.insert(joined.end(), columns[i]->numbers.begin(), columns[i]->numbers.end());
  }
  const std::vector<double>& all = columns.size() > 1 ? joined : first.numbers;
  const auto steps = Matrix::Map(all.data(), channels, all.size() / channels);
  for (Index channel = 0; channel < channels; ++channel) {
    const Spread spread = Spread::Of(steps.row(channel).transpose());
    state.add_centres(spread.centre);
    state.add_scales(spread.scale);
  }
}

absl::StatusOr<std::vector<const Column*>> FindColumns(const state::SequenceCoder& state,
                                                       const Table& table) {
  std::vector<const Column*> columns;
  for (const v1::ColumnSchema& schema : state.columns()) {
    ASSIGN_OR_RETURN(const Column* column, table.Get(schema.name()));
    if (column->is_text() && (state.tokens().empty() || state.columns_size() > 1)) {
      return InvalidArgument("column %s holds text, but the model needs numbers there",
                             Quoted(column->name));
    }
    const Index channels = std::max(state.centres_size(), 1);
    if (column->width() != channels * (column->shape.empty() ? 1 : column->shape[0])) {
      return InvalidArgument("column %s has shape [%s], but the model needs [steps, %d]",
                             Quoted(column->name), absl::StrJoin(column->shape, ", "), channels);
    }
    RETURN_IF_ERROR(CheckMagnitudes(*column));
    columns.push_back(column);
  }
  return columns;
}

}  // namespace

absl::StatusOr<SequenceCoder> SequenceCoder::Fit(const Table& table,
                                                 const std::vector<const Column*>& columns,
                                                 const std::string& tokens, bool discrete) {
  state::SequenceCoder state;
  for (const Column* column : columns) {
    RETURN_IF_ERROR(CheckMagnitudes(*column));
    v1::ColumnSchema& schema = *state.add_columns();
    schema.set_name(column->name);
    schema.set_type(column->type);
    schema.mutable_shape()->Add(column->shape.begin(), column->shape.end());
  }
  ASSIGN_OR_RETURN(*state.mutable_tokens(), KindOfTokens(columns, tokens, discrete));
  if (!state.tokens().empty()) {
    ChooseVocabulary(columns, state);
  }
  if (state.tokens() == "numbers" && tokens != "numbers" &&
      state.vocabulary_size() > kMostNumberTokens) {
    state.clear_tokens();
    state.clear_vocabulary();
  }
  if (state.tokens().empty()) {
    ChooseScales(columns, state);
  } else if (state.vocabulary().empty()) {
    return InvalidArgument("column %s holds no tokens; give it sequences",
                           Quoted(columns[0]->name));
  }
  ASSIGN_OR_RETURN(SequenceCoder coder, Load(std::move(state)));
  std::vector<std::string> warnings;
  ASSIGN_OR_RETURN(const SequenceRows rows, coder.Read(table, warnings));
  const auto [shortest, longest] = std::ranges::minmax(rows.runs, {}, &Run::size);
  coder.state_.set_shortest(shortest.size);
  coder.state_.set_longest(longest.size);
  coder.state_.set_mean_length(static_cast<double>(rows.runs.back().begin + rows.runs.back().size) /
                               table.rows());
  return coder;
}

absl::StatusOr<SequenceCoder> SequenceCoder::Load(state::SequenceCoder state) {
  const auto centres = Eigen::ArrayXd::Map(state.centres().data(), state.centres_size());
  const auto scales = Eigen::ArrayXd::Map(state.scales().data(), state.scales_size());
  const bool measured = state.tokens().empty();
  const bool sound = !state.columns().empty() && state.vocabulary().empty() == measured &&
                     (centres.size() > 0) == measured && scales.size() == centres.size() &&
                     centres.allFinite() && (scales > 0).all() && state.shortest() >= 0 &&
                     state.mean_length() >= 0 && state.mean_length() <= state.longest();
  if (!sound) {
    return absl::DataLossError("its description of the sequences is damaged");
  }
  SequenceCoder coder;
  for (int i = 0; i < state.vocabulary_size(); ++i) {
    coder.tokens_.emplace(state.vocabulary(i), kFirstWord + i);
  }
  coder.state_ = std::move(state);
  return coder;
}

SequenceLayout SequenceCoder::layout() const {
  constexpr Index kAlwaysAllowed = 64;
  return {state_.tokens().empty() ? 0 : kFirstWord + state_.vocabulary_size(),
          state_.centres_size(),
          std::clamp(Index{2} * state_.longest(), kAlwaysAllowed, kMostSteps)};
}

absl::StatusOr<SequenceRows> SequenceCoder::Read(const Table& table,
                                                 std::vector<std::string>& warnings) const {
  constexpr size_t kMostNamed = 10;
  ASSIGN_OR_RETURN(const std::vector<const Column*> columns, FindColumns(state_, table));
  SequenceRows rows;
  std::vector<std::string> unknown;
  const auto add_token = [&](absl::string_view token) {
    const auto found = tokens_.find(token);
    rows.tokens.push_back(found == tokens_.end() ? kUnknownToken : found->second);
    if (found == tokens_.end() && unknown.size() < kMostNamed &&
        std::ranges::count(unknown, token) == 0) {
      unknown.emplace_back(token);
    }
  };
  const Index channels = state_.centres_size();
  std::vector<double> numbers;
  int64_t gaps = 0;
  for (Index row = 0, begin = 0; row < table.rows(); ++row) {
    if (channels == 0) {
      Cut(columns, row, state_.tokens(), add_token);
    } else {
      NumbersOf(columns, row, numbers);
      numbers.resize((numbers.size() + channels - 1) / channels * channels, NAN);
      for (size_t i = 0; i < numbers.size(); ++i) {
        const double value =
            (numbers[i] - state_.centres(i % channels)) / state_.scales(i % channels);
        gaps += std::isnan(value) ? 1 : 0;
        rows.measurements.push_back(std::isnan(value) ? 0 : static_cast<float>(value));
      }
    }
    const Index end = channels == 0 ? rows.tokens.size() : rows.measurements.size() / channels;
    rows.runs.push_back({begin, end - begin});
    begin = end;
  }
  if (!unknown.empty()) {
    warnings.push_back(absl::StrFormat("column %s has tokens that the model does not know: %s",
                                       Quoted(columns[0]->name), QuotedList(unknown)));
  }
  if (gaps > 0) {
    warnings.push_back(
        absl::StrFormat("column %s has %d gaps within its sequences; the training mean stands in",
                        Quoted(columns[0]->name), gaps));
  }
  return rows;
}

absl::Status SequenceCoder::CheckLengths(const SequenceRows& rows) const {
  const Index most = layout().most_steps;
  const auto found = std::ranges::find_if(rows.runs, [&](Run run) { return run.size > most; });
  if (found == rows.runs.end()) {
    return absl::OkStatus();
  }
  return InvalidArgument("column %s, row %d: the sequence has %d steps, and the limit is %d; %s",
                         Quoted(state_.columns(0).name()), found - rows.runs.begin() + 1,
                         found->size, most,
                         most == kMostSteps ? "shorten it" : "fit on longer ones");
}

int32_t SequenceCoder::fixed_length() const {
  return state_.tokens() == "numbers" && state_.shortest() == state_.longest() ? state_.longest()
                                                                               : 0;
}

std::string_view SequenceCoder::Word(int32_t token) const {
  return token < kFirstWord ? std::string_view(token == kUnknownToken ? "?" : "")
                            : state_.vocabulary(token - kFirstWord);
}

Column SequenceCoder::Write(std::string name, std::span<const std::vector<int32_t>> rows) const {
  if (const int32_t length = fixed_length(); length > 0) {
    Column column = {.name = std::move(name), .shape = {length}};
    column.numbers.resize(rows.size() * length, NAN);
    for (size_t row = 0; row < rows.size(); ++row) {
      for (Index i = 0; i < std::min<Index>(length, rows[row].size()); ++i) {
        column.numbers[row * length + i] = PlainNumber(Word(rows[row][i]), '.').value_or(NAN);
      }
    }
    return column;
  }
  TextColumnBuilder texts;
  for (const std::vector<int32_t>& row : rows) {
    texts.Add(absl::StrJoin(row, state_.tokens() == "characters" ? "" : " ",
                            [&](std::string* text, int32_t token) { text->append(Word(token)); }));
  }
  return std::move(texts).Build(std::move(name));
}

}  // namespace leadline::network
