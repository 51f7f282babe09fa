#pragma once

#include <google/protobuf/text_format.h>
#include <gtest/gtest.h>

#include <concepts>
#include <string>

namespace leadline {

// Any message, from its text format.
struct Proto {
  template <typename Message>
    requires std::derived_from<Message, google::protobuf::Message>
  operator Message() const {  // NOLINT(google-explicit-constructor)
    Message message;
    EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &message)) << text;
    return message;
  }

  std::string text;
};

}  // namespace leadline
