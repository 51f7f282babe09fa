#include "core/model/options.h"

#include "leadline/v1/kernel_machine.pb.h"
#include "leadline/v1/neural.pb.h"
#include "tests/support/status_matchers.h"
#include "tests/support/text_proto.h"

namespace leadline {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

absl::Status Set(google::protobuf::Message& options, const char* name, const std::string& text) {
  return ParseOption(*FindOption(*options.GetDescriptor(), name), text, options);
}

TEST(Options, OfAGroupCountAsTheAlgorithmsOwn) {
  v1::MlpOptions options;
  EXPECT_EQ(FindOption(*v1::MlpOptions::descriptor(), "training"), nullptr);
  ASSERT_OK(Set(options, "epochs", "7"));
  ASSERT_OK(ResolveOptions(options));
  EXPECT_EQ(options.training().epochs(), 7);
  EXPECT_EQ(options.dense().activation(), "relu");
  EXPECT_FALSE(options.training().has_batch_size());
  options.mutable_training()->set_epochs(0);
  EXPECT_EQ(ErrorOf(ResolveOptions(options)),
            "option epochs: 0 is not allowed; it must be at least 1");
}

TEST(Options, ThatAreListsGrowAndAreCheckedItemByItem) {
  v1::MlpOptions options;
  ASSERT_OK(Set(options, "hidden", "[8, 4]"));
  ASSERT_OK(Set(options, "hidden", "-2"));
  ASSERT_OK(Set(options, "augment", "noise=0.5; mask"));
  EXPECT_THAT(options.dense().hidden(), ElementsAre(8, 4, -2));
  EXPECT_THAT(options.augmentation().augment(), ElementsAre("noise=0.5", "mask"));
  EXPECT_THAT(ErrorOf(ResolveOptions(options)), HasSubstr("option hidden: item 3: -2 is not"));
  EXPECT_THAT(ErrorOf(Set(options, "hidden", "1.5")), HasSubstr("is not of type int32"));
}

TEST(Options, ThatAreEntriesTakeANameAndThenNumbers) {
  v1::SvmOptions options;
  ASSERT_OK(Set(options, "class_weights", "rare kind = 5; b=0.5"));
  ASSERT_EQ(options.class_weights_size(), 2);
  EXPECT_EQ(options.class_weights(0).name(), "rare kind");
  EXPECT_EQ(options.class_weights(1).weight(), 0.5);
  ASSERT_OK(Set(options, "class_weights", "c=nan"));
  EXPECT_THAT(ErrorOf(ResolveOptions(options)), HasSubstr("class_weights: item 3"));
  EXPECT_THAT(ErrorOf(Set(options, "class_weights", "a=1,b=2")),
              HasSubstr("form name=weight; put ; between entries"));
}

TEST(Options, ThatAreOverlaidReplaceListsAndKeepTheRest) {
  v1::MlpOptions options = Proto{
      "dense {hidden: [8, 8] activation: 'tanh'} signal {shape: [2, 3]} training {epochs: 5}"};
  const v1::MlpOptions given = Proto{"dense {hidden: 4} training {epochs: 9}"};
  OverlayOptions(given, options);
  EXPECT_THAT(options.dense().hidden(), ElementsAre(4));
  EXPECT_THAT(options.signal().shape(), ElementsAre(2, 3));
  EXPECT_EQ(options.dense().activation(), "tanh");
  EXPECT_EQ(options.training().epochs(), 9);
}

}  // namespace
}  // namespace leadline
