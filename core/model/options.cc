#include "core/model/options.h"

#include <google/protobuf/text_format.h>
#include <google/protobuf/unknown_field_set.h>

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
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

bool IsGroup(const FieldDescriptor* field) {
  return field->message_type() != nullptr && !field->is_repeated();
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

// `item` is the place in a list, and is ignored for a single value.
absl::Status Check(const Message& options, const FieldDescriptor* field, int item) {
  const auto& values = *options.GetReflection();
  const bool list = field->is_repeated();
  switch (field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_DOUBLE:
      return CheckNumber(
          list ? values.GetRepeatedDouble(options, field, item) : values.GetDouble(options, field),
          RuleOf(field));
    case FieldDescriptor::CPPTYPE_INT32:
      return CheckNumber(
          list ? values.GetRepeatedInt32(options, field, item) : values.GetInt32(options, field),
          RuleOf(field));
    case FieldDescriptor::CPPTYPE_STRING:
      return CheckChoice(
          list ? values.GetRepeatedString(options, field, item) : values.GetString(options, field),
          RuleOf(field));
    case FieldDescriptor::CPPTYPE_BOOL:
      return absl::OkStatus();
    case FieldDescriptor::CPPTYPE_MESSAGE: {
      const Message& entry = values.GetRepeatedMessage(options, field, item);
      for (int i = 0; i < entry.GetDescriptor()->field_count(); ++i) {
        RETURN_IF_ERROR(Check(entry, entry.GetDescriptor()->field(i), 0));
      }
      return absl::OkStatus();
    }
    default:
      return absl::InternalError("it is declared with a type that has no checks");
  }
}

absl::Status ResolveList(Message& options, const FieldDescriptor* field) {
  const auto size = [&] { return options.GetReflection()->FieldSize(options, field); };
  if (const std::string& fallback = RuleOf(field).default_value();
      size() == 0 && !fallback.empty()) {
    RETURN_IF_ERROR(ParseOption(*field, fallback, options));
  }
  for (int item = 0; item < size(); ++item) {
    if (const absl::Status status = Check(options, field, item); !status.ok()) {
      return Within(absl::StrCat("item ", item + 1), status);
    }
  }
  return absl::OkStatus();
}

absl::Status Resolve(Message& options, const FieldDescriptor* field) {
  if (field->is_repeated()) {
    return ResolveList(options, field);
  }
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
  return Check(options, field, 0);
}

absl::Status ParseValue(const FieldDescriptor& option, const std::string& text, Message& options) {
  if (!google::protobuf::TextFormat::ParseFieldValueFromString(text, &option, &options)) {
    return InvalidArgument("%s is not of type %s", Quoted(text), option.type_name());
  }
  return absl::OkStatus();
}

std::vector<std::string> NumbersIn(const std::string& text) {
  return absl::StrSplit(text, absl::ByAnyChar(",;:[]() \n"), absl::SkipEmpty());
}

// "x=-1,1" gives the name, and then each number in the order of the message's fields.
absl::Status ParseEntry(const std::string& text, Message& entry) {
  const google::protobuf::Descriptor& fields = *entry.GetDescriptor();
  const std::pair<std::string, std::string> sides = absl::StrSplit(text, absl::MaxSplits('=', 1));
  const std::vector<std::string> numbers = NumbersIn(sides.second);
  if (numbers.size() != fields.field_count() - 1) {
    std::string form = "name";
    for (int i = 1; i < fields.field_count(); ++i) {
      absl::StrAppend(&form, i == 1 ? "=" : ",", fields.field(i)->name());
    }
    return InvalidArgument(
        "%s is not of the form %s%s", Quoted(text), form,
        sides.second.find('=') == std::string::npos ? "" : "; put ; between entries");
  }
  entry.GetReflection()->SetString(&entry, fields.field(0),
                                   std::string(absl::StripAsciiWhitespace(sides.first)));
  for (int i = 1; i < fields.field_count(); ++i) {
    RETURN_IF_ERROR(ParseValue(*fields.field(i), numbers[i - 1], entry));
  }
  return absl::OkStatus();
}

}  // namespace

std::vector<const FieldDescriptor*> DeclaredOptions(const google::protobuf::Descriptor& options) {
  std::vector<const FieldDescriptor*> declared;
  for (int i = 0; i < options.field_count(); ++i) {
    const FieldDescriptor* field = options.field(i);
    const auto own = IsGroup(field) ? DeclaredOptions(*field->message_type()) : std::vector{field};
    declared.insert(declared.end(), own.begin(), own.end());
  }
  return declared;
}

const FieldDescriptor* FindOption(const google::protobuf::Descriptor& options,
                                  std::string_view name) {
  const std::vector<const FieldDescriptor*> declared = DeclaredOptions(options);
  const auto found =
      std::ranges::find(declared, name, [](auto* field) { return std::string(field->name()); });
  return found == declared.end() ? nullptr : *found;
}

Message& HolderOf(const FieldDescriptor& option, Message& options) {
  for (int i = 0; i < options.GetDescriptor()->field_count(); ++i) {
    const FieldDescriptor* field = options.GetDescriptor()->field(i);
    if (IsGroup(field) && field->message_type() == option.containing_type()) {
      return *options.GetReflection()->MutableMessage(&options, field);
    }
  }
  return options;
}

absl::Status ParseOption(const FieldDescriptor& option, const std::string& text, Message& options) {
  if (Message& holder = HolderOf(option, options); &holder != &options) {
    return ParseOption(option, text, holder);
  }
  const auto& values = *options.GetReflection();
  const bool is_text = option.type() == FieldDescriptor::TYPE_STRING;
  if (!option.is_repeated()) {
    if (!is_text) {
      return ParseValue(option, text, options);
    }
    values.SetString(&options, &option, text);
    return absl::OkStatus();
  }
  const bool is_entry = option.type() == FieldDescriptor::TYPE_MESSAGE;
  const std::vector<std::string> items =
      is_text || is_entry ? absl::StrSplit(text, ';', absl::SkipWhitespace()) : NumbersIn(text);
  for (const std::string& item : items) {
    if (is_text) {
      values.AddString(&options, &option, std::string(absl::StripAsciiWhitespace(item)));
    } else {
      RETURN_IF_ERROR(is_entry ? ParseEntry(item, *values.AddMessage(&options, &option))
                               : ParseValue(option, item, options));
    }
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
    RETURN_IF_ERROR(IsGroup(field)
                        ? ResolveOptions(*options.GetReflection()->MutableMessage(&options, field))
                        : Within("option " + std::string(field->name()), Resolve(options, field)));
  }
  return absl::OkStatus();
}

void OverlayOptions(const Message& given, Message& options) {
  // Merging replaces single values, but would add to lists.
  const std::unique_ptr<Message> copy(given.New());
  copy->CopyFrom(given);
  for (const FieldDescriptor* field : DeclaredOptions(*given.GetDescriptor())) {
    const Message& from = HolderOf(*field, *copy);
    if (field->is_repeated() && from.GetReflection()->FieldSize(from, field) > 0) {
      from.GetReflection()->ClearField(&HolderOf(*field, options), field);
    }
  }
  options.MergeFrom(given);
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
