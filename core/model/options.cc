#include "core/model/options.h"

#include <google/protobuf/text_format.h>
#include <google/protobuf/unknown_field_set.h>

#include <algorithm>
#include <cmath>

#include "core/base/spelling.h"
#include "core/base/status.h"
#include "leadline/v1/option.pb.h"

namespace leadline {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

const v1::OptionRule& RuleOf(const FieldDescriptor* field) {
  return field->options().GetExtension(v1::rule);
}

absl::Status CheckNumber(double value, const v1::OptionRule& rule) {
  const auto refuse = [&](const std::string& need) {
    return InvalidArgument("%s is not allowed; it must be %s", NumberText(value), need);
  };
  if (!std::isfinite(value)) {
    return refuse("a finite number");
  }
  if (rule.has_min() && value < rule.min()) {
    return refuse("at least " + NumberText(rule.min()));
  }
  if (rule.has_above() && value <= rule.above()) {
    return refuse("above " + NumberText(rule.above()));
  }
  if (rule.has_max() && value > rule.max()) {
    return refuse("at most " + NumberText(rule.max()));
  }
  return absl::OkStatus();
}

absl::Status CheckChoice(const std::string& value, const v1::OptionRule& rule) {
  const std::vector<std::string> choices(rule.choices().begin(), rule.choices().end());
  if (choices.empty() || std::find(choices.begin(), choices.end(), value) != choices.end()) {
    return absl::OkStatus();
  }
  return InvalidArgument("%s is not allowed%s", Quoted(value), DidYouMean(value, choices));
}

absl::Status Check(const Message& options, const FieldDescriptor* field) {
  const auto& values = *options.GetReflection();
  switch (field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_DOUBLE:
      return CheckNumber(values.GetDouble(options, field), RuleOf(field));
    case FieldDescriptor::CPPTYPE_INT32:
      return CheckNumber(values.GetInt32(options, field), RuleOf(field));
    case FieldDescriptor::CPPTYPE_STRING:
      return CheckChoice(values.GetString(options, field), RuleOf(field));
    case FieldDescriptor::CPPTYPE_BOOL:
      return absl::OkStatus();
    default:
      return absl::InternalError("it is declared with a type that has no checks");
  }
}

absl::Status Resolve(Message& options, const FieldDescriptor* field) {
  if (!field->has_presence()) {
    return absl::InternalError("it is not declared as optional");
  }
  const std::string& fallback = RuleOf(field).default_value();
  if (!options.GetReflection()->HasField(options, field)) {
    if (fallback.empty()) {
      return absl::OkStatus();
    }
    if (!ParseOption(*field, fallback, options).ok()) {
      return absl::InternalError("its declared default is not of its type");
    }
  }
  return Check(options, field);
}

}  // namespace

absl::Status ParseOption(const FieldDescriptor& option, const std::string& text, Message& options) {
  if (option.type() != FieldDescriptor::TYPE_STRING) {
    if (!google::protobuf::TextFormat::ParseFieldValueFromString(text, &option, &options)) {
      return InvalidArgument("%s is not of type %s", Quoted(text), option.type_name());
    }
  } else if (option.is_repeated()) {
    options.GetReflection()->AddString(&options, &option, text);
  } else {
    options.GetReflection()->SetString(&options, &option, text);
  }
  return absl::OkStatus();
}

absl::Status ResolveOptions(Message& options) {
  if (const auto& unknown = options.GetReflection()->GetUnknownFields(options); !unknown.empty()) {
    return InvalidArgument("this server has no option numbered %d; upgrade it to match the client",
                           unknown.field(0).number());
  }
  for (int i = 0; i < options.GetDescriptor()->field_count(); ++i) {
    const FieldDescriptor* field = options.GetDescriptor()->field(i);
    RETURN_IF_ERROR(Within("option " + std::string(field->name()), Resolve(options, field)));
  }
  return absl::OkStatus();
}

std::vector<ColumnOption> ColumnOptions(const Message& options) {
  std::vector<const FieldDescriptor*> fields;
  options.GetReflection()->ListFields(options, &fields);
  std::vector<ColumnOption> columns;
  for (const FieldDescriptor* field : fields) {
    if (RuleOf(field).names_column()) {
      columns.push_back(
          {std::string(field->name()), options.GetReflection()->GetString(options, field)});
    }
  }
  return columns;
}

}  // namespace leadline
