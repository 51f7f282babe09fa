#include "core/kernel_machine/gram.h"

#include <algorithm>
#include <cmath>

#include "core/base/parallel.h"
#include "core/base/status.h"
#include "core/data/table_proto.h"
#include "core/kernel_machine/space.h"
#include "core/model/options.h"
#include "core/model/query.h"
#include "core/model/roles.h"
#include "core/model/schema.h"
#include "core/numeric/average.h"

namespace leadline::kernel_machine {
namespace {

// Its reply takes 128 MB.
constexpr int64_t kMostMatrixRows = 4000;
constexpr Index kTile = Kernel::kTile;

struct Subject {
  TrainingData data;
  Space space;
};

absl::StatusOr<Subject> Open(const v1::GramRequest& request, const Table& table,
                             std::vector<std::string>& warnings) {
  v1::GramOptions options = request.options();
  RETURN_IF_ERROR(ResolveOptions(options));
  v1::FitSpec spec;
  *spec.mutable_features() = request.features();
  if (!request.target().empty()) {
    spec.add_targets(request.target());
  }
  const Algorithm gram = {"a Gram matrix", nullptr, {.optional_target = true}};
  ASSIGN_OR_RETURN(TrainingData data, AssignRoles(gram, options, spec, table));
  if (!request.averages_only() && table.rows() > kMostMatrixRows) {
    return InvalidArgument(
        "the data has %d rows, and a Gram matrix takes at most %d; give fewer, or set "
        "averages_only",
        table.rows(), kMostMatrixRows);
  }
  ASSIGN_OR_RETURN(Space space, Space::Fit(data, SpaceOptions::Of(options), warnings));
  return Subject{std::move(data), std::move(space)};
}

// Of one row's values with the other rows of its class, and with the rest.
struct RowAverages {
  Average inside;
  Average outside;
};

double MeanOf(const Average& average) { return average.weight > 0 ? average.mean : NAN; }

Average Both(const RowAverages& averages) {
  Average both = averages.inside;
  both += averages.outside;
  return both;
}

absl::Status Summarise(const TrainingData& data, const std::vector<RowAverages>& of_rows,
                       v1::GramResponse& response) {
  std::vector<RowAverages> of_classes(data.classes() + 1);
  std::vector<double> counts(data.classes() + 1);
  RowAverages all;
  for (size_t row = 0; row < of_rows.size(); ++row) {
    for (RowAverages* sum : {&all, &of_classes[data.labels[row]]}) {
      sum->inside += of_rows[row].inside;
      sum->outside += of_rows[row].outside;
    }
    counts[data.labels[row]] += 1;
  }
  const Average overall = Both(all);
  response.set_in_class(MeanOf(all.inside));
  response.set_overall(MeanOf(overall));
  response.set_alignment((MeanOf(all.inside) - MeanOf(all.outside)) *
                         std::sqrt(all.inside.weight * all.outside.weight / overall.variance()) /
                         overall.weight);
  if (data.classes() == 0) {
    return absl::OkStatus();
  }
  std::vector<Column> columns = {{.name = "class"},
                                 {.name = "rows"},
                                 {.name = "in_class"},
                                 {.name = "out_of_class"},
                                 {.name = "overall"}};
  for (int k = 0; k < data.classes(); ++k) {
    columns[0].numbers.push_back(k);
    columns[1].numbers.push_back(counts[k]);
    columns[2].numbers.push_back(MeanOf(of_classes[k].inside));
    columns[3].numbers.push_back(MeanOf(of_classes[k].outside));
    columns[4].numbers.push_back(MeanOf(Both(of_classes[k])));
  }
  ASSIGN_OR_RETURN(const v1::ModelSchema schema, SchemaOf({}, data.target));
  columns[0] = ClassesOf(std::move(columns[0]), schema);
  ASSIGN_OR_RETURN(const Table table, Table::Of(std::move(columns)));
  *response.mutable_classes() = TableToProto(table);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<int64_t> GramBytes(const v1::GramRequest& request, const Table& table) {
  std::vector<std::string> unused;
  ASSIGN_OR_RETURN(const Subject subject, Open(request, table, unused));
  // The matrix is held once in the reply, and once as that is sent.
  const int64_t matrix = request.averages_only() ? 0 : 2 * table.rows();
  return table.rows() * (subject.space.width() + matrix + 8) * sizeof(double);
}

absl::StatusOr<v1::GramResponse> ComputeGram(const v1::GramRequest& request, const Table& table,
                                             const Context& context) {
  std::vector<std::string> warnings;
  ASSIGN_OR_RETURN(Subject subject, Open(request, table, warnings));
  const Space& space = subject.space;
  TrainingData& data = subject.data;
  const Index rows = table.rows();
  data.labels.assign(rows, 0);
  if (data.classes() > 0) {
    ASSIGN_OR_RETURN(const v1::ModelSchema schema, SchemaOf({}, data.target));
    data.labels = LabelsOf(*data.targets[0], schema);
  }
  ASSIGN_OR_RETURN(const Matrix points, space.Points(table, warnings));

  v1::GramResponse response;
  double* matrix = nullptr;
  if (!request.averages_only()) {
    v1::Column& column = *response.mutable_matrix()->add_columns();
    column.set_name("gram");
    column.add_shape(rows);
    column.mutable_numbers()->Resize(rows * rows, 0);
    matrix = column.mutable_numbers()->mutable_data();
  }
  std::vector<RowAverages> averages(rows);
  ParallelBlocks(rows, kTile, [&](Index j, Index columns) {
    for (Index i = 0; i < rows && context.Check().ok(); i += kTile) {
      Matrix tile(std::min(kTile, rows - i), columns);
      space.kernel().Evaluate(space.values(), points.middleRows(i, tile.rows()),
                              points.middleRows(j, columns), tile);
      if (matrix != nullptr) {
        Matrix::Map(matrix, rows, rows).block(i, j, tile.rows(), columns) = tile;
      }
      const auto labels = Eigen::ArrayXi::Map(&data.labels[i], tile.rows());
      for (Index c = 0; c < columns; ++c) {
        const int32_t own = data.labels[j + c];
        Eigen::ArrayXd inside = (labels == (own < data.classes() ? own : -1)).cast<double>();
        Eigen::ArrayXd outside = 1 - inside;
        if (i == j) {
          inside[c] = outside[c] = 0;
        }
        averages[j + c].inside += Average::Of(tile.col(c).array(), inside);
        averages[j + c].outside += Average::Of(tile.col(c).array(), outside);
      }
    }
  });
  RETURN_IF_ERROR(context.Check());
  if (!std::ranges::all_of(averages,
                           [](const auto& a) { return std::isfinite(Both(a).squares); })) {
    return InvalidArgument(
        "option kernel: its values overflow on this data; leave out its lengthscale, center and "
        "variance, or lower its degree");
  }
  RETURN_IF_ERROR(Summarise(data, averages, response));
  response.set_kernel(space.kernel().Spelled(space.values()));
  response.set_positive_semidefinite(space.kernel().semidefinite());
  LimitWarnings(warnings);
  response.mutable_warnings()->Add(warnings.begin(), warnings.end());
  return response;
}

}  // namespace leadline::kernel_machine
