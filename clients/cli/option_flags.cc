#include "clients/cli/option_flags.h"

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "core/model/options.h"
#include "leadline/v1/option.pb.h"

namespace leadline::cli {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

std::string FlagName(const FieldDescriptor& option) {
  return "--" + absl::StrReplaceAll(option.name(), {{"_", "-"}});
}

std::string FlagHelp(const FieldDescriptor& option) {
  const v1::OptionRule& rule = option.options().GetExtension(v1::rule);
  std::string help = rule.help();
  if (!rule.choices().empty()) {
    help += " One of: " + absl::StrJoin(rule.choices(), ", ") + ".";
  }
  return rule.default_value().empty() ? help : help + " Default: " + rule.default_value();
}

absl::Status SetOption(const FieldDescriptor& option, const std::vector<std::string>& texts,
                       Message& options) {
  if (texts.size() > 1 && !option.is_repeated()) {
    return InvalidArgument("%s is given %d times; give it once", FlagName(option), texts.size());
  }
  for (const std::string& text : texts) {
    RETURN_IF_ERROR(Within(FlagName(option), ParseOption(option, text, options)));
  }
  return absl::OkStatus();
}

}  // namespace

OptionFlags::OptionFlags(Command& command, const google::protobuf::Descriptor& options) {
  for (const FieldDescriptor* option : DeclaredOptions(options)) {
    const std::string name = FlagName(*option);
    const std::string help = FlagHelp(*option);
    const bool truth = option->type() == FieldDescriptor::TYPE_BOOL;
    flags_.emplace_back(option, truth ? &command.Truth(name, help) : &command.List(name, help));
  }
}

absl::Status OptionFlags::Fill(Message& options) const {
  for (const auto& [option, texts] : flags_) {
    RETURN_IF_ERROR(SetOption(*option, *texts, options));
  }
  return absl::OkStatus();
}

}  // namespace leadline::cli
