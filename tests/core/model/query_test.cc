#include "core/model/query.h"

#include "tests/support/status_matchers.h"
#include "tests/support/text_proto.h"

namespace leadline {
namespace {

using ::testing::HasSubstr;

// It saves the number of steps that it was told to take.
class Stepping final : public Model {
 public:
  explicit Stepping(v1::ModelSchema schema, int steps = 0)
      : schema_(std::move(schema)), steps_(steps) {}

  [[nodiscard]] const v1::ModelSchema& schema() const override { return schema_; }
  [[nodiscard]] int64_t bytes() const override { return 0; }
  [[nodiscard]] std::string Save() const override { return std::to_string(steps_); }
  [[nodiscard]] std::vector<int32_t> Shape(const std::string& /*output*/,
                                           int64_t /*rows*/) const override {
    return {};
  }
  absl::Status Predict(const Table& /*table*/, const Context& /*context*/,
                       Reply& /*reply*/) const override {
    return absl::OkStatus();
  }
  [[nodiscard]] absl::StatusOr<std::shared_ptr<const Model>> With(
      const v1::QueryOptions& options) const override {
    return std::make_shared<Stepping>(schema_, options.steps());
  }

 private:
  v1::ModelSchema schema_;
  int steps_;
};

std::shared_ptr<const Model> ModelOf(const std::string& schema) {
  const v1::ModelSchema parsed = Proto{schema};
  return std::make_shared<Stepping>(parsed);
}

TEST(Configure, HandsTheOptionsToACopy) {
  const auto model = ModelOf("query_options: 'steps'");
  EXPECT_EQ(*Configure(model, {}), model);
  ASSERT_OK_AND_ASSIGN(const auto configured, Configure(model, Proto{"steps: 3"}));
  EXPECT_EQ(configured->Save(), "3");
}

TEST(Configure, RefusesWhatTheModelWouldIgnoreOrCannotUse) {
  const auto model = ModelOf("query_options: 'steps'");
  EXPECT_THAT(ErrorOf(Configure(model, Proto{"steps: 0"})), HasSubstr("option steps: 0 is not"));
  EXPECT_THAT(ErrorOf(Configure(model, Proto{"temperature: 0"})),
              HasSubstr("option temperature: this model takes only \"steps\""));
  EXPECT_THAT(ErrorOf(Configure(ModelOf(""), Proto{"steps: 3"})), HasSubstr("takes no options"));
}

}  // namespace
}  // namespace leadline
