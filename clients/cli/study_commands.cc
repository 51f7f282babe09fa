// leadline evaluate, importance, sensitivity, shapley and calibrate
#include <cmath>

#include "absl/strings/str_split.h"
#include "clients/cli/assignment.h"
#include "clients/cli/data_flags.h"
#include "clients/cli/model_commands.h"
#include "clients/cli/output.h"
#include "leadline/v1/analysis.pb.h"

namespace leadline::cli {
namespace {

// The model and the rows that a command studies.
class SubjectFlags {
 public:
  explicit SubjectFlags(Command& command)
      : model_(command.Required("model", kReferenceHelp)),
        target_(command.Text("--target", "Which target, if the model has several")),
        weights_(command.Text("--weights", "A column that says how much each row counts")),
        data_(command) {}

  [[nodiscard]] const DataFlags& data() const { return data_; }

  template <typename Reply, typename Request>
  absl::StatusOr<Reply> Call(Connection& server, const std::string& method,
                             Request& request) const {
    v1::Subject& subject = *request.mutable_subject();
    subject.set_model(model_);
    subject.set_target(target_.value_or(""));
    subject.set_weights(weights_.value_or(""));
    ASSIGN_OR_RETURN(Reply reply, data_.Call<Reply>(server, "AnalysisService/" + method, request,
                                                    *subject.mutable_data()));
    Warn(reply.warnings());
    return reply;
  }

 private:
  const std::string& model_;
  const std::optional<std::string>& target_;
  const std::optional<std::string>& weights_;
  DataFlags data_;
};

// What is explained, and the rows with which the others are compared.
class ExplanationFlags {
 public:
  explicit ExplanationFlags(Command& command)
      : output_(command.Text("--output", "The output to explain, from those of `models show`")),
        class_(command.Text("--class", "The class to explain")),
        index_(command.Integer("--index", "Which value, of another output that has several", 0)),
        background_(command.Text("--background", "A file of typical rows; by default, the data")) {}

  template <typename Request>
  absl::Status Fill(const DataFlags& data, Request& request) const {
    request.mutable_of()->set_output(output_.value_or(""));
    request.mutable_of()->set_class_name(class_.value_or(""));
    if (index_) {
      request.mutable_of()->set_index(*index_);
    }
    if (background_) {
      ASSIGN_OR_RETURN(*request.mutable_background()->mutable_file(),
                       data.format().Read(*background_));
    }
    return absl::OkStatus();
  }

 private:
  const std::optional<std::string>& output_;
  const std::optional<std::string>& class_;
  const std::optional<int>& index_;
  const std::optional<std::string>& background_;
};

std::string MetricsText(const google::protobuf::RepeatedPtrField<v1::Metric>& metrics) {
  std::string text;
  for (const v1::Metric& metric : metrics) {
    absl::StrAppendFormat(
        &text, "%s%s %s", text.empty() ? "" : ", ", metric.name(),
        metric.has_value() ? absl::StrFormat("%.4g", metric.value()) : "undefined");
  }
  return text;
}

void AddEvaluate(Command& leadline) {
  Command command = leadline.Add("evaluate", "A model's metrics on rows it has not seen, as CSV",
                                 "evaluate concrete test.csv");
  const auto& classes = command.Switch("--classes", "Each class's metrics and confusions instead");
  command.Run([&, subject = SubjectFlags(command)](Connection& server) -> absl::Status {
    v1::EvaluateRequest request;
    ASSIGN_OR_RETURN(const auto reply,
                     subject.Call<v1::EvaluateResponse>(server, "Evaluate", request));
    if (classes) {
      return reply.has_classes() ? PrintCsv({&reply.classes()})
                                 : InvalidArgument("--classes: %s is no classifier", reply.model());
    }
    v1::Table table;
    for (const v1::Metric& metric : reply.metrics()) {
      ColumnNamed(table, "metric").add_texts(metric.name());
      ColumnNamed(table, "value").add_numbers(metric.has_value() ? metric.value() : NAN);
      ColumnNamed(table, "undefined_because").add_texts(metric.undefined_because());
    }
    return PrintCsv({&table});
  });
}

void AddImportance(Command& leadline) {
  Command command =
      leadline.Add("importance", "How much worse a model gets when each input is shuffled",
                   "importance concrete test.csv --together water,superplasticizer");
  const auto& metric = command.Text("--metric", "One of those that `evaluate` gives");
  const auto& repeats = command.Integer("--repeats", "Shuffles of each input. Default: 5", 1);
  const auto& together = command.List("--together", "Inputs to shuffle as one, as A,B");
  const auto& seed = command.Integer("--seed", "The same seed gives the same shuffles", 0);
  command.Run([&, subject = SubjectFlags(command)](Connection& server) -> absl::Status {
    v1::ImportanceRequest request;
    request.set_metric(metric.value_or(""));
    request.set_repeats(repeats.value_or(0));
    request.set_seed(seed.value_or(0));
    for (const std::string& group : together) {
      const std::vector<std::string> names = absl::StrSplit(group, ',');
      request.add_together()->mutable_columns()->Add(names.begin(), names.end());
    }
    ASSIGN_OR_RETURN(const auto reply, subject.Call<v1::ImportanceResponse>(
                                           server, "PermutationImportance", request));
    Remark(
        absl::StrFormat("unshuffled: %s %.4g", reply.baseline().name(), reply.baseline().value()));
    return PrintCsv({&reply.inputs()});
  });
}

void AddSensitivity(Command& leadline) {
  Command command =
      leadline.Add("sensitivity", "How a model's output changes as each input is moved",
                   "sensitivity concrete new.csv --local --step age=7");
  const auto& steps =
      command.List("--step", "In deviations (default 0.1), or INPUT=STEP in its own units");
  const auto& local = command.Switch("--local", "Each row's slopes, instead of their mean size");
  const SubjectFlags subject(command);
  command.Run([&, subject, of = ExplanationFlags(command)](Connection& server) -> absl::Status {
    v1::SensitivityRequest request;
    request.set_local(local);
    for (const std::string& step : steps) {
      if (step.find('=') == std::string::npos) {
        ASSIGN_OR_RETURN(const double deviations, ParseNumber(step, "--step"));
        request.set_step(deviations);
        continue;
      }
      ASSIGN_OR_RETURN(const Assignment given, ParseAssignment(step));
      ASSIGN_OR_RETURN((*request.mutable_steps())[given.name],
                       ParseNumber(given.value, given.name));
    }
    RETURN_IF_ERROR(of.Fill(subject.data(), request));
    ASSIGN_OR_RETURN(const auto reply,
                     subject.Call<v1::SensitivityResponse>(server, "Sensitivity", request));
    return PrintCsv({local ? &reply.slopes() : &reply.inputs()});
  });
}

// Adds the columns of `more` to `table`, with their names in brackets after `of`.
void Annex(const v1::Table& more, const std::string& of, v1::Table& table) {
  for (const v1::Column& column : more.columns()) {
    v1::Column& added = *table.add_columns() = column;
    added.set_name(of + "(" + column.name() + ")");
  }
}

void AddShapley(Command& leadline) {
  Command command = leadline.Add("shapley", "Each input's share of a model's output, row by row",
                                 "shapley concrete new.csv --background concrete.csv");
  const auto& samples =
      command.Integer("--samples", "Orders of the inputs to try. Default: 100", 2);
  const auto& seed = command.Integer("--seed", "The same seed gives the same values", 0);
  const auto& summary = command.Switch("--summary", "The mean size of each input's values instead");
  const SubjectFlags subject(command);
  command.Run([&, subject, of = ExplanationFlags(command)](Connection& server) -> absl::Status {
    v1::ShapleyRequest request;
    request.set_samples(samples.value_or(0));
    request.set_seed(seed.value_or(0));
    RETURN_IF_ERROR(of.Fill(subject.data(), request));
    ASSIGN_OR_RETURN(auto reply, subject.Call<v1::ShapleyResponse>(server, "Shapley", request));
    Remark(absl::StrFormat("%s values of %s", reply.exact() ? "exact" : "sampled", reply.output()));
    Annex(reply.rows(), "", *reply.mutable_values());
    Annex(reply.standard_errors(), "standard_error", *reply.mutable_values());
    return PrintCsv({summary ? &reply.inputs() : &reply.values()});
  });
}

void AddCalibrate(Command& leadline) {
  Command command =
      leadline.Add("calibrate", "Audit a model's confidence; with --method, correct it too",
                   "calibrate concrete validation.csv --method temperature");
  const auto& bins = command.Integer("--bins", "Of a classifier's confidence. Default: 10", 1);
  const auto& method = command.Text("--method", "temperature, platt or isotonic");
  const auto& name = command.Text("--name", "Gains the corrected version; by default, the model");
  command.Run([&, subject = SubjectFlags(command)](Connection& server) -> absl::Status {
    v1::CalibrateRequest request;
    request.set_bins(bins.value_or(0));
    request.set_method(method.value_or(""));
    request.set_name(name.value_or(""));
    ASSIGN_OR_RETURN(const auto reply,
                     subject.Call<v1::CalibrateResponse>(server, "Calibrate", request));
    Remark(reply.model() + ": " + MetricsText(reply.audit().metrics()));
    if (reply.has_recalibrated()) {
      Remark(Reference(reply.recalibrated()) + ", on the rows that corrected it: " +
             MetricsText(reply.recalibrated_audit().metrics()));
    }
    return PrintCsv({&reply.audit().reliability()});
  });
}

}  // namespace

void AddStudyCommands(Command& leadline) {
  AddEvaluate(leadline);
  AddImportance(leadline);
  AddSensitivity(leadline);
  AddShapley(leadline);
  AddCalibrate(leadline);
}

}  // namespace leadline::cli
