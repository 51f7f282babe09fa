#include "server/jobs/work.h"

#include "core/analysis/cross_validation.h"
#include "core/catalog/catalog.h"
#include "server/runtime/names.h"
#include "server/store/records.h"

namespace leadline::server {
namespace {

using google::protobuf::Message;

// The field of the `algorithm` oneof that is set. A family of one needs none set.
absl::StatusOr<const google::protobuf::FieldDescriptor*> AlgorithmField(const Message& request) {
  const auto* choices = request.GetDescriptor()->FindOneofByName("algorithm");
  if (const auto* field = request.GetReflection()->GetOneofFieldDescriptor(request, choices)) {
    return field;
  }
  if (choices->field_count() == 1) {
    return choices->field(0);
  }
  return InvalidArgument("algorithm is not set; set one, such as %s", choices->field(0)->name());
}

absl::Status PrepareFit(const Message& request, const std::shared_ptr<const Table>& table,
                        const StoredStart& start, v1::Job& job, stored::Task& task) {
  ASSIGN_OR_RETURN(const auto* field, AlgorithmField(request));
  ASSIGN_OR_RETURN(const Algorithm* algorithm, FindAlgorithm(field->name()));
  const std::unique_ptr<Message> options(algorithm->learner->options().New());
  options->CopyFrom(request.GetReflection()->GetMessage(request, field));
  if (start.model) {
    RETURN_IF_ERROR(Inherit(start, *algorithm, *table, *task.mutable_spec(), *options));
  }
  ASSIGN_OR_RETURN(const FitPlan plan,
                   FitPlan::Of(*algorithm, *options, task.spec(), table, start.model));
  job.set_algorithm(algorithm->name);
  task.set_memory_bytes(plan.memory() + table->bytes());
  task.mutable_options()->PackFrom(*options);
  return absl::OkStatus();
}

absl::Status PrepareCrossValidation(v1::CrossValidateRequest request,
                                    const std::shared_ptr<const Table>& table,
                                    const Cancelled& cancelled, v1::Job& job, stored::Task& task) {
  request.mutable_spec()->clear_data();
  ASSIGN_OR_RETURN(const auto plan,
                   analysis::CrossValidation::Of(request, table, {.cancelled = cancelled}));
  job.set_algorithm(kCrossValidation);
  if (!analysis::Refits(request)) {
    job.clear_model_name();
  }
  task.set_memory_bytes(plan.memory() + table->bytes());
  task.mutable_options()->PackFrom(request);
  return absl::OkStatus();
}

absl::StatusOr<Outcome> Fit(const v1::Job& job, const stored::Task& task,
                            std::shared_ptr<const Table> table, const StoredStart& start,
                            const Context& context) {
  ASSIGN_OR_RETURN(const Algorithm* algorithm, FindAlgorithm(job.algorithm()));
  const std::unique_ptr<Message> options(algorithm->learner->options().New());
  if (!task.options().UnpackTo(options.get())) {
    return Damaged({kTaskKind, job.id()});
  }
  ASSIGN_OR_RETURN(const FitPlan plan,
                   FitPlan::Of(*algorithm, *options, task.spec(), std::move(table), start.model));
  ASSIGN_OR_RETURN(FitResult result, plan.Run(context));
  result.version.mutable_report()->mutable_warnings()->MergeFrom(task.notes());
  return Outcome{std::move(result)};
}

absl::StatusOr<Outcome> CrossValidate(const v1::Job& job, const stored::Task& task,
                                      std::shared_ptr<const Table> table, const Context& context) {
  v1::CrossValidateRequest request;
  if (!task.options().UnpackTo(&request)) {
    return Damaged({kTaskKind, job.id()});
  }
  ASSIGN_OR_RETURN(const auto plan,
                   analysis::CrossValidation::Of(request, std::move(table), context));
  ASSIGN_OR_RETURN(analysis::CrossValidated found, plan.Run(context));
  found.comparison.mutable_warnings()->MergeFrom(task.notes());
  return Outcome{std::move(found.winner), found.comparison.SerializeAsString()};
}

}  // namespace

const v1::FitSpec& SpecOf(const Message& request) {
  return static_cast<const v1::FitSpec&>(request.GetReflection()->GetMessage(
      request, request.GetDescriptor()->FindFieldByName("spec")));
}

absl::Status Prepare(const Message& request, const std::shared_ptr<const Table>& table,
                     const StoredStart& start, const Cancelled& cancelled, v1::Job& job,
                     stored::Task& task) {
  const v1::FitSpec& spec = SpecOf(request);
  *task.mutable_spec() = spec;
  task.mutable_spec()->clear_data();
  job.set_model_name(spec.name().empty() ? ScratchName() : spec.name());
  if (const auto* comparing = dynamic_cast<const v1::CrossValidateRequest*>(&request)) {
    return PrepareCrossValidation(*comparing, table, cancelled, job, task);
  }
  return PrepareFit(request, table, start, job, task);
}

absl::StatusOr<Outcome> Perform(const v1::Job& job, const stored::Task& task,
                                std::shared_ptr<const Table> table, const StoredStart& start,
                                const Context& context) {
  ASSIGN_OR_RETURN(Outcome outcome, job.algorithm() == kCrossValidation
                                        ? CrossValidate(job, task, std::move(table), context)
                                        : Fit(job, task, std::move(table), start, context));
  if (outcome.fitted) {
    outcome.fitted->version.set_name(job.model_name());
  }
  return outcome;
}

}  // namespace leadline::server
