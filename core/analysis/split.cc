#include "core/analysis/split.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/analysis/findings.h"
#include "core/analysis/subject.h"
#include "core/base/status.h"
#include "core/numeric/matrix.h"

namespace leadline::analysis {
namespace {

constexpr int kMostExactStrata = 20;
constexpr int kMostStrata = 10'000;
constexpr double kUsualShare = 0.15;

// Which of `count` kinds each row is.
struct Kinds {
  std::vector<int32_t> of;
  int32_t count = 0;

  [[nodiscard]] std::vector<int64_t> Sizes() const {
    std::vector<int64_t> sizes(count);
    for (const int32_t kind : of) {
      ++sizes[kind];
    }
    return sizes;
  }
};

absl::StatusOr<const Column*> FindColumn(const Table& table, const char* field,
                                         const std::string& name, bool gaps_allowed) {
  const absl::StatusOr<const Column*> found = table.Get(name);
  RETURN_IF_ERROR(Within(field, found.status()));
  const Column& column = **found;
  if (column.width() != 1) {
    return InvalidArgument("%s: column %s has %d values in each row; name one that has one", field,
                           Quoted(name), column.width());
  }
  if (!gaps_allowed && column.gaps() > 0) {
    return InvalidArgument("%s: column %s has gaps in %d rows; fill them, or leave those rows out",
                           field, Quoted(name), column.gaps());
  }
  return &column;
}

// Numbered as they first appear. A gap is one more value.
Kinds DistinctValues(const Column& column) {
  absl::flat_hash_map<double, int32_t> numbered;
  Kinds kinds = {std::vector<int32_t>(column.rows())};
  int32_t gap = -1;
  for (size_t row = 0; row < kinds.of.size(); ++row) {
    const double value = column.is_text() ? column.codes[row] : column.numbers[row] + 0.0;
    int32_t& kind = std::isnan(value) ? gap : numbered.try_emplace(value, -1).first->second;
    kind = kind < 0 ? kinds.count++ : kind;
    kinds.of[row] = kind;
  }
  return kinds;
}

Kinds Deciles(const Column& column) {
  constexpr int kDeciles = 10;
  std::vector<double> sorted = column.numbers;
  std::erase_if(sorted, [](double number) { return std::isnan(number); });
  std::ranges::sort(sorted);
  std::vector<double> cuts;
  for (int k = 1; k < kDeciles; ++k) {
    cuts.push_back(sorted[sorted.size() * k / kDeciles - 1]);
  }
  Kinds kinds = {{}, kDeciles + 1};
  for (const double number : column.numbers) {
    kinds.of.push_back(std::isnan(number) ? kDeciles
                                          : std::ranges::lower_bound(cuts, number) - cuts.begin());
  }
  return kinds;
}

absl::StatusOr<Kinds> StrataOf(const Table& table, const std::string& name, bool classes,
                               int64_t parts, Warnings& warnings) {
  if (name.empty()) {
    return Kinds{std::vector<int32_t>(table.rows()), 1};
  }
  ASSIGN_OR_RETURN(const Column* column, FindColumn(table, "stratify", name, true));
  Kinds strata = DistinctValues(*column);
  if (!column->is_text() && !classes && strata.count > kMostExactStrata) {
    return Deciles(*column);
  }
  if (strata.count > kMostStrata) {
    return InvalidArgument("stratify: column %s has %d different values; name one with at most %d",
                           Quoted(name), strata.count, kMostStrata);
  }
  if (const int64_t fewest = std::ranges::min(strata.Sizes()); fewest < parts) {
    warnings.push_back(absl::StrFormat(
        "the rarest value of column %s has %d rows, so some of the %d parts have none of it",
        Quoted(name), fewest, parts));
  }
  return strata;
}

std::vector<int64_t> Shuffled(int64_t count, const Context& context) {
  std::vector<int64_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, context.Stream("split").engine());
  return order;
}

// The rows of each kind together, and otherwise in the order given.
std::vector<int64_t> GatheredByKind(const std::vector<int64_t>& rows, const Kinds& kinds) {
  std::vector<int64_t> next = kinds.Sizes();
  std::exclusive_scan(next.begin(), next.end(), next.begin(), int64_t{0});
  std::vector<int64_t> gathered(rows.size());
  for (const int64_t row : rows) {
    gathered[next[kinds.of[row]]++] = row;
  }
  return gathered;
}

// Goes through the strata in turn, and spaces each part's rows evenly along the way.
std::vector<int32_t> DealRows(const Kinds& strata, const std::vector<int64_t>& sizes,
                              const Context& context) {
  using Turn = std::pair<double, int32_t>;
  std::vector<Turn> turns;
  turns.reserve(strata.of.size());
  // Parts of one size, but for the first few, simply take turns.
  const bool even = std::ranges::is_sorted(sizes, std::greater()) && sizes[0] - sizes.back() <= 1;
  for (int32_t part = 0; part < sizes.size() && !even; ++part) {
    for (int64_t i = 0; i < sizes[part]; ++i) {
      turns.emplace_back((i + 0.5) / sizes[part], part);
    }
    std::inplace_merge(turns.begin(), turns.end() - sizes[part], turns.end());
  }
  const std::vector<int64_t> rows = GatheredByKind(Shuffled(strata.of.size(), context), strata);
  std::vector<int32_t> parts(rows.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    parts[rows[i]] = even ? i % sizes.size() : turns[i].second;
  }
  return parts;
}

// Largest group first, each goes to the part that has the least of its share of the group's strata.
absl::StatusOr<std::vector<int32_t>> DealGroups(const Kinds& groups, const Kinds& strata,
                                                const std::vector<int64_t>& sizes,
                                                const Context& context) {
  // How much a part's whole size counts, beside its share of a stratum: enough to break ties.
  constexpr double kSizeWeight = 0.01;
  const std::vector<int64_t> group_sizes = groups.Sizes();
  const std::vector<int64_t> totals = strata.Sizes();
  std::vector<int64_t> order = Shuffled(groups.count, context);
  std::ranges::stable_sort(order, std::greater(), [&](int64_t g) { return group_sizes[g]; });
  std::vector<int64_t> rows(groups.of.size());
  std::iota(rows.begin(), rows.end(), 0);
  rows = GatheredByKind(GatheredByKind(rows, strata), groups);
  std::vector<int64_t> starts(groups.count);
  std::exclusive_scan(group_sizes.begin(), group_sizes.end(), starts.begin(), int64_t{0});

  const int64_t count = sizes.size();
  Matrix held = Matrix::Zero(count, strata.count);
  Eigen::ArrayXd filled = Eigen::ArrayXd::Zero(count);
  const Eigen::ArrayXd wanted = Eigen::ArrayX<int64_t>::Map(sizes.data(), count).cast<double>();
  std::vector<int32_t> parts(rows.size());
  for (int64_t dealt = 0; dealt < groups.count; ++dealt) {
    RETURN_IF_ERROR(dealt % 1024 == 0 ? context.Check() : absl::OkStatus());
    const auto members = std::span(rows).subspan(starts[order[dealt]], group_sizes[order[dealt]]);
    const double size = members.size();
    Eigen::ArrayXd cost = kSizeWeight * size * (filled + size / 2) / rows.size();
    for (auto run = members.begin(); run != members.end();) {
      const int32_t stratum = strata.of[*run];
      const auto end =
          std::find_if(run, members.end(), [&](int64_t row) { return strata.of[row] != stratum; });
      const double brought = end - std::exchange(run, end);
      cost += brought * (held.col(stratum).array() + brought / 2) / totals[stratum];
    }
    cost /= wanted;
    if (groups.count - dealt == (filled == 0).count()) {
      cost = (filled == 0).select(cost, INFINITY);
    }
    Index part = 0;
    cost.minCoeff(&part);
    filled[part] += size;
    for (const int64_t row : members) {
      parts[row] = part;
      ++held(part, strata.of[row]);
    }
  }
  return parts;
}

// Consecutive stretches of time. Rows of one moment are never parted.
absl::StatusOr<std::vector<int32_t>> DealByTime(const Table& table, const std::string& name,
                                                const std::vector<int64_t>& sizes) {
  ASSIGN_OR_RETURN(const Column* time, FindColumn(table, "time", name, false));
  if (time->is_text()) {
    return InvalidArgument("time: column %s holds text such as %s; give numbers or dates",
                           Quoted(name), Quoted(time->levels[0]));
  }
  std::vector<double> sorted = time->numbers;
  std::ranges::sort(sorted);
  std::vector<double> moments = sorted;
  moments.erase(std::unique(moments.begin(), moments.end()), moments.end());
  if (moments.size() < sizes.size()) {
    return InvalidArgument("time: column %s has %d different times, and this split needs %d",
                           Quoted(name), moments.size(), sizes.size());
  }
  std::vector<double> ends;
  int64_t rows = 0;
  int64_t last = -1;
  for (size_t part = 0; part + 1 < sizes.size(); ++part) {
    rows += sizes[part];
    last =
        std::clamp<int64_t>(std::ranges::lower_bound(moments, sorted[rows - 1]) - moments.begin(),
                            last + 1, moments.size() - sizes.size() + part);
    ends.push_back(moments[last]);
  }
  std::vector<int32_t> parts(sorted.size());
  std::ranges::transform(time->numbers, parts.begin(), [&](double moment) {
    return std::ranges::lower_bound(ends, moment) - ends.begin();
  });
  return parts;
}

// `sizes` are at least 1, and sum to the table's rows. Groups and times only come near to them.
absl::StatusOr<Partition> Deal(const Table& table, const v1::SplitBy& by,
                               const std::vector<int64_t>& sizes, bool classes,
                               const Context& context) {
  Partition dealt;
  if (!by.time().empty()) {
    if (!by.stratify().empty() || !by.group().empty()) {
      return InvalidArgument("time: a split by time has no strata or groups; leave them out");
    }
    ASSIGN_OR_RETURN(dealt.parts, DealByTime(table, by.time(), sizes));
    return dealt;
  }
  ASSIGN_OR_RETURN(const Kinds strata,
                   StrataOf(table, by.stratify(), classes, sizes.size(), dealt.warnings));
  if (by.group().empty()) {
    dealt.parts = DealRows(strata, sizes, context);
    return dealt;
  }
  ASSIGN_OR_RETURN(const Column* column, FindColumn(table, "group", by.group(), false));
  const Kinds groups = DistinctValues(*column);
  if (groups.count < sizes.size()) {
    return InvalidArgument("group: column %s has %d groups, too few for %d parts; ask for fewer",
                           Quoted(by.group()), groups.count, sizes.size());
  }
  ASSIGN_OR_RETURN(dealt.parts, DealGroups(groups, strata, sizes, context));
  return dealt;
}

absl::StatusOr<Partition> MakeParts(const v1::SplitRequest& request, const Table& table,
                                    const Context& context) {
  const double validation = request.has_validation() ? request.validation() : kUsualShare;
  const double test = request.has_test() ? request.test() : kUsualShare;
  if (validation < 0 || test < 0 || !(validation + test < 1)) {
    return InvalidArgument(
        "validation is %s and test is %s; give shares of 0 or more that sum to less than 1",
        NumberText(validation), NumberText(test));
  }
  std::vector<int64_t> sizes = {table.rows()};
  for (const double share : {validation, test}) {
    if (share > 0) {
      sizes.push_back(std::max<int64_t>(1, std::llround(share * table.rows())));
      sizes[0] -= sizes.back();
    }
  }
  if (sizes[0] < 1) {
    return InvalidArgument("data: its %d rows leave none to train on; give more, or hold out less",
                           table.rows());
  }
  ASSIGN_OR_RETURN(Partition dealt, Deal(table, request.by(), sizes, false, context));
  if (validation == 0) {
    std::ranges::replace(dealt.parts, 1, 2);
  }
  return dealt;
}

}  // namespace

absl::StatusOr<Partition> MakeFolds(const Table& table, const v1::SplitBy& by, int folds,
                                    bool classes, const Context& context) {
  RETURN_IF_ERROR(CountOr("folds", folds, 0, 2, kMostFolds).status());
  // By time, the first stretch is only ever trained on.
  const bool by_time = !by.time().empty();
  const int64_t count = folds + (by_time ? 1 : 0);
  if (table.rows() < count) {
    return InvalidArgument("folds: %d folds need %d rows, and the data has %d; ask for fewer",
                           folds, count, table.rows());
  }
  std::vector<int64_t> sizes(count, table.rows() / count);
  for (int64_t extra = 0; extra < table.rows() % count; ++extra) {
    ++sizes[by_time ? 0 : extra];
  }
  ASSIGN_OR_RETURN(Partition dealt, Deal(table, by, sizes, classes, context));
  for (int32_t& part : dealt.parts) {
    part -= by_time ? 1 : 0;
  }
  return dealt;
}

absl::StatusOr<v1::SplitResponse> Split(const v1::SplitRequest& request, const Table& table,
                                        const Context& context) {
  if (request.folds() != 0 && (request.has_validation() || request.has_test())) {
    return InvalidArgument("folds: give either folds, or the validation and test shares");
  }
  ASSIGN_OR_RETURN(const Partition dealt,
                   request.folds() == 0
                       ? MakeParts(request, table, context)
                       : MakeFolds(table, request.by(), request.folds(), false, context));
  v1::SplitResponse response;
  response.mutable_parts()->Add(dealt.parts.begin(), dealt.parts.end());
  AddWarnings(dealt.warnings, response);
  return response;
}

int64_t SplitBytes(const Table& table, int folds) {
  // The orders of the rows, and a hash table in which every row may be a group.
  constexpr int64_t kBytesPerRow = 96;
  return kBytesPerRow * table.rows() + std::clamp(folds, 3, kMostFolds) * sizeof(double) *
                                           std::min<int64_t>(table.rows(), kMostStrata);
}

}  // namespace leadline::analysis
