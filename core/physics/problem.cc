#include "core/physics/problem.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "absl/strings/str_cat.h"
#include "core/base/spelling.h"
#include "core/base/status.h"

namespace leadline::physics {
namespace {

using Kind = FormulaNode::Kind;
using Texts = google::protobuf::RepeatedPtrField<std::string>;

constexpr int kMostConditions = 128;
constexpr int kMostConstants = 1000;

// "formula", or "formula where inequality".
struct Parsed {
  std::string text;
  std::string origin;
  Formula formula{};
  std::optional<Formula> where{};
};

absl::Status Parse(Parsed& parsed) {
  const std::string& text = parsed.text;
  // Positions count characters, not bytes.
  const auto characters = [&](size_t bytes) {
    return static_cast<int>(std::count_if(text.begin(), text.begin() + bytes,
                                          [](unsigned char c) { return (c & 0xC0U) != 0x80U; }));
  };
  if (const size_t prime = text.find('\''); prime != std::string::npos) {
    return FormulaError(characters(prime) + 1,
                        "write a derivative with its variable, as in u_x or u_xx");
  }
  constexpr std::string_view kWhere = " where ";
  const size_t split = text.find(kWhere);
  ASSIGN_OR_RETURN(parsed.formula, ParseFormula(text.substr(0, split)));
  if (split != std::string::npos) {
    const size_t rest = split + kWhere.size();
    ASSIGN_OR_RETURN(parsed.where,
                     ParseFormula(std::string(characters(rest), ' ') + text.substr(rest)));
  }
  return absl::OkStatus();
}

absl::Status CheckCount(const std::string& option, int count, int most) {
  return count <= most
             ? absl::OkStatus()
             : InvalidArgument("option %s: it has %d items; give at most %d", option, count, most);
}

absl::StatusOr<std::vector<Parsed>> ParseAll(const std::string& option, const Texts& texts,
                                             int most) {
  RETURN_IF_ERROR(CheckCount(option, texts.size(), most));
  std::vector<Parsed> all;
  for (const std::string& text : texts) {
    all.push_back({text, absl::StrCat("option ", option, ": item ", all.size() + 1)});
    RETURN_IF_ERROR(Within(all.back().origin, Parse(all.back())));
  }
  return all;
}

absl::StatusOr<Domain> ReadDomain(const v1::PinnOptions& options) {
  Domain domain = {{}, Vector(options.domain_size()), Vector(options.domain_size()), {}};
  for (const v1::PinnOptions::Interval& interval : options.domain()) {
    domain.low[domain.size()] = interval.low();
    domain.high[domain.size()] = interval.high();
    domain.names.push_back(interval.name());
  }
  RETURN_IF_ERROR(Within("option domain", domain.Check()));
  return domain;
}

// Whether one of the formulas has the field, or a derivative of it, as a node of that kind.
bool Mentions(const std::vector<Parsed>& formulas, const std::string& field, Kind kind,
              const Domain& domain) {
  const auto mentions = [&](const FormulaNode& node) {
    return node.kind == kind && node.text.starts_with(field) &&
           std::ranges::count(WaysToRead(node.text, domain), field, &Suffixed::stem) > 0;
  };
  return std::ranges::any_of(formulas, [&](const Parsed& parsed) {
    return std::ranges::any_of(parsed.formula.nodes, mentions);
  });
}

class Reader {
 public:
  Reader(const v1::PinnOptions& options, Problem& problem)
      : options_(options), problem_(problem), scope_{*problem.graph, problem.domain} {}

  absl::Status Read(const std::vector<std::string>& columns) {
    ASSIGN_OR_RETURN(equations_, ParseAll("equations", options_.equations(), kMostFields));
    ASSIGN_OR_RETURN(conditions_, ParseAll("conditions", options_.conditions(), kMostConditions));
    if (equations_.empty()) {
      return InvalidArgument("option equations: give at least one, such as u_t = u_xx");
    }
    RETURN_IF_ERROR(ReadConstants());
    RETURN_IF_ERROR(Within("option region", ReadRegion()));
    RETURN_IF_ERROR(options_.fields().empty() ? FindFields(columns) : ReadFields());
    problem_.fields = scope_.fields;
    for (const Parsed& parsed : equations_) {
      RETURN_IF_ERROR(Within(parsed.origin, ReadStatement(parsed, problem_.equations)));
    }
    scope_.in_condition = true;
    for (const Parsed& parsed : conditions_) {
      RETURN_IF_ERROR(Within(parsed.origin, ReadCondition(parsed)));
    }
    RETURN_IF_ERROR(ReadTrials());
    RETURN_IF_ERROR(Within("option scales", ReadScales()));
    return scope_.graph.status();
  }

 private:
  [[nodiscard]] bool Taken(const std::string& name) const {
    return scope_.domain.Find(name) >= 0 || scope_.constants.contains(name) ||
           std::ranges::count(scope_.fields, name) > 0;
  }

  absl::Status CheckNew(const char* option, const std::string& name) const {
    return name.empty() || Taken(name)
               ? InvalidArgument("option %s: the name %s is not free; use each name once", option,
                                 Quoted(name))
               : absl::OkStatus();
  }

  absl::Status ReadConstants() {
    RETURN_IF_ERROR(CheckCount("constants", options_.constants_size(), kMostConstants));
    RETURN_IF_ERROR(CheckCount("unknowns", options_.unknowns_size(), kMostUnknowns));
    for (const v1::PinnOptions::Constant& constant : options_.constants()) {
      RETURN_IF_ERROR(CheckNew("constants", constant.name()));
      scope_.constants[constant.name()] = scope_.graph.Constant(constant.value());
    }
    for (const v1::PinnOptions::Constant& guess : options_.unknowns()) {
      RETURN_IF_ERROR(CheckNew("unknowns", guess.name()));
      const auto index = static_cast<int>(problem_.unknowns.size());
      const Expr parameter = scope_.graph.Leaf({.op = Op::kParameter, .index = index});
      const Expr value =
          guess.value() == 0 ? parameter : guess.value() * Apply(Op::kExp, parameter);
      scope_.constants[guess.name()] = value;
      problem_.unknowns.push_back({guess.name(), value});
    }
    return absl::OkStatus();
  }

  absl::Status ReadRegion() {
    if (options_.region().empty()) {
      return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(const Formula formula, ParseFormula(options_.region()));
    ASSIGN_OR_RETURN(problem_.domain.level, scope_.Level(formula, formula.root()));
    Random random(0);
    return problem_.domain.Draw({}, 1, random).status();
  }

  absl::Status ReadFields() {
    RETURN_IF_ERROR(CheckCount("fields", options_.fields_size(), kMostFields));
    for (const std::string& name : options_.fields()) {
      RETURN_IF_ERROR(CheckNew("fields", name));
      if (!Mentions(equations_, name, Kind::kName, scope_.domain) &&
          !Mentions(equations_, name, Kind::kCall, scope_.domain)) {
        return InvalidArgument("option fields: %s is in no equation; leave it out", Quoted(name));
      }
      scope_.fields.push_back(name);
    }
    return absl::OkStatus();
  }

  // Names that have conditions or measurements are surely fields. Others that have derivatives are
  // too, as long as there are equations left for them; any more are mistakes, found in binding.
  absl::Status FindFields(const std::vector<std::string>& columns) {
    std::vector<std::string> stems;
    std::set<std::string> differentiated;
    for (const Parsed& parsed : equations_) {
      for (const FormulaNode& node : parsed.formula.nodes) {
        const bool call = node.kind == Kind::kCall && !IsFunction(node.text);
        if ((node.kind != Kind::kName && !call) || Taken(node.text) || node.text == "pi") {
          continue;
        }
        const std::vector<Suffixed> ways = WaysToRead(node.text, scope_.domain);
        const Suffixed& way = ways.size() > 1 && !ways[1].normal ? ways[1] : ways[0];
        if (!Taken(way.stem) && std::ranges::count(stems, way.stem) == 0 &&
            stems.size() < kMostConstants) {
          stems.push_back(way.stem);
        }
        if (Total(way.orders) > 0) {
          differentiated.insert(way.stem);
        }
      }
    }
    const auto sure = [&](const std::string& stem) {
      const auto begins = [&](const Parsed& parsed) {
        return parsed.formula.nodes[0].text == stem;
      };
      return std::ranges::count(columns, stem) > 0 ||
             (scope_.domain.level && std::ranges::any_of(conditions_, begins)) ||
             Mentions(conditions_, stem, Kind::kCall, scope_.domain);
    };
    auto spare = std::ssize(equations_) - std::ranges::count_if(stems, sure);
    for (const std::string& stem : stems) {
      const bool likely = !sure(stem) && differentiated.contains(stem) && spare > 0;
      spare -= likely ? 1 : 0;
      if (likely || sure(stem)) {
        scope_.fields.push_back(stem);
      }
    }
    return CheckCount("fields", static_cast<int>(scope_.fields.size()), kMostFields);
  }

  absl::Status ReadStatement(const Parsed& parsed, std::vector<Statement>& statements) {
    const Formula& formula = parsed.formula;
    const FormulaNode& root = formula.root();
    if (root.kind != Kind::kEqual) {
      RETURN_IF_ERROR(scope_.Bind(formula, root).status());
      return FormulaError(root.position, "this is no equation; write two sides, with = between");
    }
    ASSIGN_OR_RETURN(const Expr left, scope_.Bind(formula, formula.child(root, 0)));
    ASSIGN_OR_RETURN(const Expr right, scope_.Bind(formula, formula.child(root, 1)));
    Statement statement = {parsed.text, parsed.origin, left - right};
    RETURN_IF_ERROR(scope_.graph.status());
    if (!statement.residual.Uses(Op::kField)) {
      return InvalidArgument("%s says nothing of any field; give it one", Quoted(parsed.text));
    }
    if (parsed.where) {
      ASSIGN_OR_RETURN(statement.place.where, scope_.Level(*parsed.where, parsed.where->root()));
    }
    statements.push_back(std::move(statement));
    return absl::OkStatus();
  }

  absl::Status ReadCondition(const Parsed& parsed) {
    const FormulaNode& root = parsed.formula.root();
    if (root.kind == Kind::kCall && root.text == "periodic") {
      return ReadPeriodic(parsed);
    }
    RETURN_IF_ERROR(ReadStatement(parsed, problem_.conditions));
    Statement& condition = problem_.conditions.back();
    Locate(condition);
    condition.place.on_edge =
        std::ranges::none_of(parsed.formula.nodes, [&](const FormulaNode& node) {
          return node.kind == Kind::kCall && !IsFunction(node.text);
        });
    if (condition.place.on_edge && !scope_.domain.level) {
      std::string example = scope_.fields[0] + "(" + NumberText(scope_.domain.low[0]);
      for (int v = 1; v < scope_.domain.size(); ++v) {
        absl::StrAppend(&example, ", ", scope_.domain.names[v]);
      }
      return InvalidArgument(
          "%s would hold on the edge of a region, and there is none; say where, as in %s) = 0",
          Quoted(parsed.text), example);
    }
    return absl::OkStatus();
  }

  // Its place holds each variable that all its calls hold, where the first of them does. Fields
  // that are read just there then need no site of their own.
  static void Locate(Statement& condition) {
    Site& place = condition.place.site;
    bool first = true;
    for (const Expr leaf : LeavesOf(condition.residual, Op::kField)) {
      const Site site = leaf.node().site;
      for (int v = 0; site != kAnywhere && v < kMostVariables; ++v) {
        place[v] = first || site[v] == kFree ? site[v] : place[v];
      }
      first = first && site == kAnywhere;
    }
    condition.residual = Replace(At(condition.residual, place), [&](Expr leaf) {
      Node node = leaf.node();
      for (int v = 0; v < kMostVariables; ++v) {
        node.site[v] = node.site[v] == place[v] ? kFree : node.site[v];
      }
      return node.op == Op::kField ? leaf.graph->Leaf(node) : leaf;
    });
  }

  // Each field, and each derivative below the equations' highest, is the same at both ends.
  absl::Status ReadPeriodic(const Parsed& parsed) {
    const Domain& domain = scope_.domain;
    const FormulaNode& call = parsed.formula.root();
    const int v = call.children.size() == 1 ? domain.Find(parsed.formula.child(call, 0).text) : -1;
    if (v < 0 || parsed.where) {
      return FormulaError(call.position,
                          "periodic takes just one variable, from " + QuotedList(domain.names));
    }
    Site low = kAnywhere;
    Site high = kAnywhere;
    low[v] = domain.low[v];
    high[v] = domain.high[v];
    for (int field = 0; field < std::ssize(problem_.fields); ++field) {
      for (Orders orders = {}; orders[v] < std::max(problem_.OrderIn(field, v), 1); ++orders[v]) {
        const Expr value = scope_.graph.Leaf({.op = Op::kField, .index = field, .orders = orders});
        const std::string name = DerivativeName(problem_.fields[field], orders, domain);
        problem_.conditions.push_back({absl::StrCat(parsed.text, ": ", name), parsed.origin,
                                       value - At(value, high), Place{low}});
      }
    }
    return CheckCount("conditions", static_cast<int>(problem_.conditions.size()), kMostConditions);
  }

  absl::StatusOr<int> FieldNamed(const std::string& name) const {
    const auto found = std::ranges::find(problem_.fields, name);
    if (found == problem_.fields.end()) {
      return InvalidArgument("there is no field %s%s", Quoted(name),
                             DidYouMean(name, problem_.fields));
    }
    return static_cast<int>(found - problem_.fields.begin());
  }

  // "u = formula" or, where there is one field, the formula alone.
  absl::Status ReadTrial(const Parsed& parsed, Expr Trial::* part) {
    const Formula& formula = parsed.formula;
    const bool named = formula.root().kind == Kind::kEqual;
    if (parsed.where || (!named && problem_.fields.size() > 1)) {
      return InvalidArgument("write it as %s = formula", problem_.fields[0]);
    }
    ASSIGN_OR_RETURN(const int field,
                     named ? FieldNamed(formula.child(formula.root(), 0).text) : 0);
    const FormulaNode& node = named ? formula.child(formula.root(), 1) : formula.root();
    ASSIGN_OR_RETURN(const Expr value, scope_.Bind(formula, node));
    if (value.Uses(Op::kField)) {
      return FormulaError(node.position, "this may use only variables and constants");
    }
    std::optional<Trial>& trial = problem_.trials[field];
    trial = trial.value_or(Trial{scope_.graph.Constant(0), scope_.graph.Constant(1)});
    (*trial).*part = value;
    return absl::OkStatus();
  }

  absl::Status ReadTrials() {
    problem_.trials.resize(problem_.fields.size());
    ASSIGN_OR_RETURN(const auto as, ParseAll("trial_a", options_.trial_a(), kMostFields));
    ASSIGN_OR_RETURN(const auto bs, ParseAll("trial_b", options_.trial_b(), kMostFields));
    for (const Parsed& parsed : as) {
      RETURN_IF_ERROR(Within(parsed.origin, ReadTrial(parsed, &Trial::a)));
    }
    for (const Parsed& parsed : bs) {
      RETURN_IF_ERROR(Within(parsed.origin, ReadTrial(parsed, &Trial::b)));
    }
    return absl::OkStatus();
  }

  absl::Status ReadScales() {
    problem_.scales.resize(problem_.fields.size());
    for (const v1::PinnOptions::Constant& scale : options_.scales()) {
      ASSIGN_OR_RETURN(const int field, FieldNamed(scale.name()));
      if (scale.value() <= 0) {
        return InvalidArgument("%s has the scale %s; it must be above 0", Quoted(scale.name()),
                               NumberText(scale.value()));
      }
      problem_.scales[field] = scale.value();
    }
    return absl::OkStatus();
  }

  const v1::PinnOptions& options_;
  Problem& problem_;
  Scope scope_;
  std::vector<Parsed> equations_;
  std::vector<Parsed> conditions_;
};

}  // namespace

absl::StatusOr<Problem> Problem::Of(const v1::PinnOptions& options,
                                    const std::vector<std::string>& columns) {
  Problem problem;
  ASSIGN_OR_RETURN(problem.domain, ReadDomain(options));
  problem.graph = std::make_unique<Graph>(problem.domain.Widths());
  RETURN_IF_ERROR(Reader(options, problem).Read(columns));
  return problem;
}

int Problem::Time() const {
  const auto is_limited = [](const Statement& one) { return one.place.where.has_value(); };
  if (domain.level || std::ranges::any_of(equations, is_limited) ||
      std::ranges::any_of(conditions, is_limited)) {
    return -1;
  }
  for (int v = 0; v < domain.size(); ++v) {
    std::set<double> values;
    for (const Statement& condition : conditions) {
      values.insert(condition.place.site[v]);
      for (const Expr leaf : LeavesOf(condition.residual, Op::kField)) {
        values.insert(leaf.node().site[v]);
      }
    }
    if (values == std::set{domain.low[v], kFree}) {
      return v;
    }
  }
  return -1;
}

int Problem::OrderIn(int field, int variable) const {
  int most = 0;
  for (const Statement& equation : equations) {
    for (const Expr leaf : LeavesOf(equation.residual, Op::kField)) {
      most = leaf.node().index == field ? std::max<int>(most, leaf.node().orders[variable]) : most;
    }
  }
  return most;
}

}  // namespace leadline::physics
