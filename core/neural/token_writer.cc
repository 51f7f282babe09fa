#include "core/neural/token_writer.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/autodiff/losses.h"
#include "core/base/status.h"
#include "core/model/schema.h"
#include "core/model/unsupervised.h"
#include "core/network/inputs.h"
#include "core/neural/token_network.h"
#include "core/numeric/draw_index.h"

namespace leadline::neural {
namespace {

using network::kEndToken;
using network::SequenceRows;
using network::Tape;
using network::Tensor;
using Tokens = std::vector<int32_t>;

struct Parts {
  state::Predictor saved;
  TokenNetwork net;
  v1::ModelSchema schema;

  [[nodiscard]] const float* weights() const { return saved.writer().members(0).values().data(); }
};

// Gives the scores of the token after each of some texts, as they grow a token at a time.
class Reader {
 public:
  Reader(const Parts& parts, const SequenceRows& sources) : parts_(parts) {
    source_tape_.Reset(parts.weights());
    encoded_ = parts.net.Encode(source_tape_, sources);
  }

  // Each text has gained one token since the last call, if there was one.
  Tensor Next(Tape& tape, std::span<const Tokens> texts) {
    const TokenNetwork& net = parts_.net;
    const bool first = memory_.lengths.empty();
    // Once the context is full, it starts again from the later half.
    const bool afresh = first || std::ranges::max(memory_.lengths) > net.context;
    const Index most = first ? net.context : afresh ? net.context / 2 : 1;
    if (afresh) {
      memory_ = {.capacity = net.context + 1};
    }
    SequenceRows fresh;
    for (const Tokens& text : texts) {
      const Index count = std::min<Index>(text.size(), most);
      fresh.runs.push_back({std::ssize(fresh.tokens), count});
      fresh.tokens.insert(fresh.tokens.end(), text.end() - count, text.end());
    }
    tape.Reset(parts_.weights());
    const network::Sequences read =
        net.decoder(tape, net.decoder.Embed(tape, fresh), fresh.runs, {&encoded_, &memory_});
    Tokens lasts(texts.size());
    std::ranges::transform(read.runs, lasts.begin(),
                           [](auto run) { return run.begin + run.size - 1; });
    return net.head(tape, TakeRows(tape, read.tokens, std::move(lasts)));
  }

 private:
  const Parts& parts_;
  Tape source_tape_;
  network::Sequences encoded_;
  autodiff::TokenMemory<float> memory_;
};

// It never writes the start token or an unknown one. `scores` are overwritten.
int32_t Choose(std::span<float> scores, double temperature, bool may_end, Random& random) {
  scores[network::kStartToken] = scores[network::kUnknownToken] = -INFINITY;
  scores[kEndToken] = may_end ? scores[kEndToken] : -INFINITY;
  const auto best = std::ranges::max_element(scores);
  if (temperature == 0) {
    return best - scores.begin();
  }
  const Eigen::ArrayXd all = Eigen::ArrayXf::Map(scores.data(), scores.size()).cast<double>();
  const Eigen::ArrayXd weights =
      ((all - *best) / temperature).unaryExpr([](double x) { return std::exp(x); });
  return DrawIndex(weights / weights.sum(), random);
}

class TokenWriter final : public Model {
 public:
  TokenWriter(std::shared_ptr<const Parts> parts, v1::QueryOptions options)
      : parts_(std::move(parts)), net_(parts_->net), options_(std::move(options)) {}

  [[nodiscard]] const v1::ModelSchema& schema() const override { return parts_->schema; }
  [[nodiscard]] int64_t bytes() const override { return TokenWriterBytes(parts_->saved); }
  [[nodiscard]] std::string Save() const override { return parts_->saved.SerializeAsString(); }
  [[nodiscard]] double RowWork() const override {
    return net_.footprint.row.multiplications +
           static_cast<double>(net_.footprint.parameters) * steps();
  }
  [[nodiscard]] absl::StatusOr<std::shared_ptr<const Model>> With(
      const v1::QueryOptions& options) const override {
    return std::make_shared<TokenWriter>(parts_, options);
  }

  [[nodiscard]] std::vector<int32_t> Shape(const std::string& output,
                                           int64_t /*rows*/) const override {
    if (output == kProbabilities) {
      return {static_cast<int32_t>(net_.output.layout().vocabulary - kEndToken)};
    }
    const int32_t length = net_.source ? net_.output.fixed_length() : 0;
    return length > 0 ? std::vector{length} : std::vector<int32_t>();
  }

  absl::Status Predict(const Table& table, const Context& context, Reply& reply) const override {
    ASSIGN_OR_RETURN(const SequenceRows given, Read(table, reply.warnings));
    for (Column& column : reply.columns) {
      if (net_.source) {
        ASSIGN_OR_RETURN(column, Write(given, 1, 0, column.name, context));
      } else {
        RETURN_IF_ERROR(column.name == kLogDensity ? Score(given, context, column)
                                                   : Foresee(given, context, column));
      }
    }
    return absl::OkStatus();
  }

  [[nodiscard]] absl::StatusOr<std::vector<Column>> Generate(
      int64_t count, const Context& context) const override {
    if (net_.source) {
      return InvalidArgument("data: this model maps one sequence to another; give those to map");
    }
    ASSIGN_OR_RETURN(Column column,
                     Write({.runs = {{0, 0}}}, count, temperature(), name(), context));
    return std::vector{std::move(column)};
  }

  absl::Status GenerateFrom(const Table& table, int64_t count, const Context& context,
                            Reply& reply) const override {
    ASSIGN_OR_RETURN(const SequenceRows given, Read(table, reply.warnings));
    ASSIGN_OR_RETURN(reply.columns.emplace_back(),
                     Write(given, count, temperature(), name(), context));
    return absl::OkStatus();
  }

  [[nodiscard]] double GeneratedNumbers(const Table& given, int64_t count) const override {
    // A token is counted as a number, and so is each byte of the starts, which are repeated.
    return count * (static_cast<double>(steps()) * std::max<int64_t>(given.rows(), 1) +
                    (net_.source ? 0 : given.bytes()));
  }

 private:
  [[nodiscard]] double temperature() const {
    return options_.has_temperature() ? options_.temperature() : 1;
  }
  [[nodiscard]] Index steps() const {
    if (const int32_t length = net_.output.fixed_length(); length > 0) {
      return length;
    }
    return options_.has_steps() ? options_.steps()
                                : std::max(net_.context, net_.output.layout().most_steps);
  }
  [[nodiscard]] std::string name() const {
    const auto& columns = net_.output.state().columns();
    return columns.size() == 1 ? columns[0].name() : "sequence";
  }

  absl::StatusOr<SequenceRows> Read(const Table& table, std::vector<std::string>& warnings) const {
    ASSIGN_OR_RETURN(SequenceRows rows,
                     (net_.source ? *net_.source : net_.output).Read(table, warnings));
    RETURN_IF_ERROR(net_.source ? net_.source->CheckLengths(rows) : absl::OkStatus());
    return rows;
  }

  static Tokens TextOf(const SequenceRows& rows, Index row) {
    const auto first = rows.tokens.begin() + rows.runs[row].begin;
    return {first, first + rows.runs[row].size};
  }

  // `count` texts for each of the `given`, which are sources or else the texts' beginnings.
  absl::StatusOr<Column> Write(const SequenceRows& given, int64_t count, double temperature,
                               const std::string& name, const Context& context) const {
    std::vector<Tokens> texts(given.runs.size() * count);
    const Index length = net_.output.fixed_length();
    const auto write_some = [&](Tape& tape, Index begin, Index size) {
      const std::span<Tokens> own(&texts[begin], size);
      Tokens rows(size);
      std::vector<Random> randoms;
      for (Index i = 0; i < size; ++i) {
        rows[i] = (begin + i) / count;
        own[i] = net_.source ? Tokens() : TextOf(given, rows[i]);
        randoms.push_back(context.Stream("tokens", begin + i));
      }
      Reader reader(*parts_, net_.source
                                 ? TakeSequences(given, net_.source->layout().channels, rows)
                                 : SequenceRows());
      // A text that has ended goes on gaining end tokens, until all have.
      const auto ended = [](const Tokens& text) {
        return !text.empty() && text.back() == kEndToken;
      };
      for (Index step = 0;
           step < steps() && !std::ranges::all_of(own, ended) && context.Check().ok(); ++step) {
        const Tensor scores = reader.Next(tape, own);
        for (Index i = 0; i < size; ++i) {
          own[i].push_back(ended(own[i]) ? kEndToken
                                         : Choose({scores.row(i), scores.row(i + 1)}, temperature,
                                                  length == 0, randoms[i]));
        }
      }
      for (Tokens& text : own) {
        std::erase(text, kEndToken);
      }
    };
    RETURN_IF_ERROR(net_.footprint.ForShards(texts.size(), context, write_some));
    return net_.output.Write(name, texts);
  }

  // The next token, or the probability of each.
  absl::Status Foresee(const SequenceRows& given, const Context& context, Column& column) const {
    const Index width = column.width();
    column.numbers.resize(given.runs.size() * width);
    const auto foresee_some = [&](Tape& tape, Index begin, Index size) {
      std::vector<Tokens> texts(size);
      for (Index i = 0; i < size; ++i) {
        texts[i] = TextOf(given, begin + i);
      }
      const Tensor scores = Reader(*parts_, {}).Next(tape, texts);
      for (Index i = 0; i < size; ++i) {
        const std::span<float> chances(scores.row(i) + kEndToken, scores.row(i + 1));
        autodiff::SoftmaxInPlace(chances.data(), chances.size());
        if (column.name == kProbabilities) {
          std::ranges::copy(chances, &column.numbers[(begin + i) * width]);
        } else {
          column.numbers[begin + i] =
              kEndToken + (std::ranges::max_element(chances) - chances.begin());
        }
      }
    };
    RETURN_IF_ERROR(net_.footprint.ForShards(given.runs.size(), context, foresee_some));
    if (column.name == kPrediction) {
      TextColumnBuilder words;
      for (const double token : column.numbers) {
        words.Add(net_.output.Word(static_cast<int32_t>(token)));
      }
      column = std::move(words).Build(kPrediction);
    }
    return absl::OkStatus();
  }

  absl::Status Score(const SequenceRows& given, const Context& context, Column& column) const {
    const Pieces pieces = net_.Cut(given);
    std::vector<double> logs(pieces.rows.size());
    const auto score_some = [&](Tape& tape, Index begin, Index size) {
      Tokens chosen(size);
      std::iota(chosen.begin(), chosen.end(), begin);
      const SequenceRows labels = TakeSequences(pieces.labels, 0, chosen);
      tape.Reset(parts_->weights());
      const Tensor scores = net_.Scores(tape, {}, labels);
      for (Index i = 0; i < size; ++i) {
        for (Index at = labels.runs[i].begin, end = at + labels.runs[i].size; at < end; ++at) {
          const float score = scores.row(at)[labels.tokens[at]];
          logs[begin + i] += score - autodiff::SoftmaxInPlace(scores.row(at), scores.columns);
        }
      }
    };
    RETURN_IF_ERROR(net_.footprint.ForShards(logs.size(), context, score_some));
    column.numbers.resize(given.runs.size());
    for (size_t piece = 0; piece < logs.size(); ++piece) {
      column.numbers[pieces.rows[piece]] += logs[piece];
    }
    return absl::OkStatus();
  }

  std::shared_ptr<const Parts> parts_;
  const TokenNetwork& net_;
  v1::QueryOptions options_;
};

v1::ModelSchema SchemaFor(const TokenNetwork& net) {
  v1::ModelSchema schema = SchemaOf((net.source ? *net.source : net.output).state().columns());
  if (net.source) {
    AddOutput(schema, kPrediction, true, "The sequence made of the likeliest token at each step.");
  } else {
    AddOutput(schema, kPrediction, true, "The likeliest next token, or a gap for the end.");
    AddOutput(schema, kLogDensity, true, "The log of the probability of the sequence and its end.");
    AddOutput(schema, kProbabilities, false, "Of each next token in the report's vocabulary.");
  }
  schema.add_query_options("temperature");
  if (net.output.fixed_length() == 0) {
    schema.add_query_options("steps");
  }
  return schema;
}

}  // namespace

int64_t TokenWriterBytes(const state::Predictor& state) {
  const state::TokenWriter& own = state.writer();
  return state.ByteSizeLong() + 2 * network::PositionBytes(own.attention()) +
         4 * (own.source().SpaceUsedLong() + own.output().SpaceUsedLong());
}

absl::StatusOr<std::shared_ptr<const Model>> MakeTokenWriter(state::Predictor state) {
  ASSIGN_OR_RETURN(TokenNetwork net, TokenNetwork::Of(state.writer()));
  RETURN_IF_ERROR(net.footprint.Check(state.writer().members()));
  v1::ModelSchema schema = SchemaFor(net);
  return std::make_shared<TokenWriter>(
      std::make_shared<Parts>(Parts{std::move(state), std::move(net), std::move(schema)}),
      v1::QueryOptions());
}

}  // namespace leadline::neural
