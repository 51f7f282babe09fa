// campaign.proto must stay readable by NI's LabVIEW generator and by MATLAB.
#include <google/protobuf/descriptor.h>
#include <gtest/gtest.h>

#include <set>

#include "leadline/v1/campaign.pb.h"

namespace leadline {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;

const google::protobuf::FileDescriptor& File() { return *v1::Trial::descriptor()->file(); }

void CheckMessage(const Descriptor* message, std::set<const Descriptor*> enclosing) {
  SCOPED_TRACE(message->full_name());
  ASSERT_TRUE(enclosing.insert(message).second) << "it contains itself";
  EXPECT_GT(message->field_count(), 0);
  // `optional` makes a oneof, and a map makes a nested type.
  EXPECT_EQ(message->oneof_decl_count(), 0);
  EXPECT_EQ(message->nested_type_count(), 0);
  for (int i = 0; i < message->field_count(); ++i) {
    const FieldDescriptor* field = message->field(i);
    EXPECT_NE(field->cpp_type(), FieldDescriptor::CPPTYPE_INT64) << field->name();
    EXPECT_NE(field->cpp_type(), FieldDescriptor::CPPTYPE_UINT64) << field->name();
    EXPECT_NE(field->cpp_type(), FieldDescriptor::CPPTYPE_ENUM) << field->name();
    if (field->message_type() != nullptr) {
      CheckMessage(field->message_type(), enclosing);
    }
  }
}

TEST(InstrumentRules, TheFileStandsAlone) { EXPECT_EQ(File().dependency_count(), 0); }

TEST(InstrumentRules, EveryMessageIsPlain) {
  for (int i = 0; i < File().message_type_count(); ++i) {
    CheckMessage(File().message_type(i), {});
  }
}

TEST(InstrumentRules, EveryCallIsUnaryAndCanCarryAToken) {
  ASSERT_EQ(File().service_count(), 1);
  for (int i = 0; i < File().service(0)->method_count(); ++i) {
    const auto* method = File().service(0)->method(i);
    SCOPED_TRACE(method->name());
    EXPECT_FALSE(method->client_streaming() || method->server_streaming());
    EXPECT_NE(method->input_type()->FindFieldByName("token"), nullptr);
    if (method->input_type()->FindFieldByName("request_id") != nullptr) {
      EXPECT_NE(method->output_type()->FindFieldByName("replay"), nullptr);
    }
  }
}

}  // namespace
}  // namespace leadline
