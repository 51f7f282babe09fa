// Datasets, jobs, the registry and inference, together on a real store.
#include <cmath>

#include "absl/strings/escaping.h"
#include "leadline/v1/gaussian_process.pb.h"
#include "server/backend.h"
#include "server/store/records.h"
#include "tests/server/scratch_store.h"
#include "tests/support/status_matchers.h"
#include "tests/support/text_proto.h"

namespace leadline::server {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* kColumns =
    "columns { name: 'x' numbers: [0, 1, 2, 3, 4] } columns { name: 'y' numbers: [0, 1, 4, 9, 16] "
    "}";

template <typename Message>
auto Reader(const std::vector<Message>& messages) {
  return [messages, next = std::make_shared<size_t>(0)](Message& message) {
    if (*next == messages.size()) {
      return false;
    }
    message = messages[(*next)++];
    return true;
  };
}

class ModelsTest : public testing::Test {
 protected:
  ModelsTest() { Restart(); }

  void Restart(bool run_jobs = true) {
    server_.reset();
    server_.emplace(*store_, Settings{.threads = 2}, [this] { return now_.load(); });
    EXPECT_OK(run_jobs ? server_->jobs.Start() : absl::OkStatus());
  }

  absl::StatusOr<v1::FitResponse> Fit(const std::string& spec) {
    now_ = now_ + 1;
    const std::string data = spec.find("data") == std::string::npos
                                 ? absl::StrFormat("data { table { %s } }", kColumns)
                                 : "";
    const v1::FitGaussianProcessRequest request = Proto{"spec { targets: 'y' " + data + spec + "}"};
    return server_->jobs.Fit(request, nullptr);
  }
  absl::StatusOr<v1::Dataset> Upload(const std::string& fields) {
    ASSIGN_OR_RETURN(const auto response,
                     server_->datasets.Upload(Reader<v1::UploadRequest>({Proto{fields}}), nullptr));
    return response.dataset();
  }
  absl::StatusOr<v1::ModelVersion> Get(const std::string& model) {
    return server_->registry.Get(Proto{"model: '" + model + "'"});
  }
  absl::StatusOr<v1::PredictResponse> Predict(const std::string& model) {
    return server_->inference.Predict(
        Proto{absl::StrFormat("model: '%s' data { table { %s } }", model, kColumns)}, nullptr);
  }
  absl::StatusOr<v1::ModelResponse> Import(const std::string& file) {
    std::vector<v1::ImportModelRequest> parts = {Proto{"name: 'copy'"}, {}};
    parts[0].set_content(file.substr(0, 10));
    parts[1].set_content(file.substr(10));
    return server_->registry.Import(Reader(parts), nullptr);
  }

  ScratchStore store_;
  std::atomic<double> now_ = 1000;
  std::optional<Backend> server_;
};

TEST_F(ModelsTest, VersionsAndAliasesResolveAndNumbersAreNeverReused) {
  for (int i = 0; i < 3; ++i) {
    ASSERT_EQ(Fit("name: 'm'").value().job().model().version(), i + 1);
  }
  Registry& registry = server_->registry;
  ASSERT_OK(registry.SetAlias(Proto{"model: 'm@1' alias: 'production'"}));
  EXPECT_THAT(ErrorOf(registry.SetAlias(Proto{"model: 'm' alias: '2'"})), HasSubstr("use a word"));
  EXPECT_EQ(Predict("m@production").value().model(), "m@1");
  EXPECT_THAT(Get("m@1").value().aliases(), ElementsAre("production"));
  EXPECT_THAT(ErrorOf(Get("m@prodution")), HasSubstr("did you mean \"production\""));

  ASSERT_OK(registry.Delete(Proto{"model: 'm@3'"}));
  EXPECT_EQ(Get("m@latest").value().version(), 2);
  EXPECT_TRUE(absl::IsNotFound(Predict("m@3").status()));
  EXPECT_EQ(registry.List(Proto{"name: 'm'"}).value().models_size(), 2);
  EXPECT_EQ(registry.Delete(Proto{"model: 'm' request_id: 'd'"}).value().versions(), 2);
  EXPECT_EQ(registry.List({}).value().models_size(), 0);
  EXPECT_EQ(Fit("name: 'm'").value().job().model().version(), 4);
  EXPECT_TRUE(registry.Delete(Proto{"model: 'm' request_id: 'd'"}).value().replay());
  EXPECT_EQ(Get("m").value().version(), 4);
  EXPECT_TRUE(absl::IsNotFound(Get("m@production").status()));
}

TEST_F(ModelsTest, AnExportedModelPredictsTheSameAndDamageIsRefused) {
  ASSERT_OK(Fit("name: 'm' seed: 7"));
  std::string file;
  const auto keep = [&](const v1::ExportModelResponse& part) {
    file += part.content();
    return absl::OkStatus();
  };
  ASSERT_OK(server_->registry.Export(Proto{"model: 'm'"}, keep, nullptr));
  EXPECT_EQ(Import(file).value().model().seed(), 7);
  Restart();
  EXPECT_EQ(Predict("copy").value().outputs().DebugString(),
            Predict("m").value().outputs().DebugString());

  EXPECT_THAT(ErrorOf(Import(file.substr(0, file.size() - 1))), HasSubstr("cut short"));
  EXPECT_THAT(ErrorOf(Import("x,y\n1,2\n3,4\n")), HasSubstr("not a Leadline model"));
  file[8] = 2;
  EXPECT_THAT(ErrorOf(Import(file)), HasSubstr("has format 2"));
  EXPECT_EQ(Get("copy").value().version(), 1);
}

TEST_F(ModelsTest, LoadingAModelCanBeCancelledAndKeepsToTheBudget) {
  std::string file = "x,y\\n";
  for (int row = 0; row < 1000; ++row) {
    file += absl::StrFormat("%d,%d\\n", row, row % 7);
  }
  const v1::FitGaussianProcessRequest request =
      Proto{"spec { name: 'm' targets: 'y' data { file { content: '" + file +
            "' } } } gp { kernel: 'rbf(lengthscale=1, variance=1)' noise_std: 1 }"};
  ASSERT_OK(server_->jobs.Fit(request, nullptr));
  server_.emplace(*store_, Settings{.memory_bytes = 8 << 20}, SystemTime);
  EXPECT_THAT(ErrorOf(Predict("m")), HasSubstr("larger --memory"));
  Restart();
  EXPECT_TRUE(absl::IsCancelled(server_->registry.Load("m", [] { return true; }).status()));
  EXPECT_OK(Predict("m"));
}

TEST_F(ModelsTest, AQueuedJobKeepsItsDataThroughDeletionSweepsAndARestart) {
  Restart(/*run_jobs=*/false);
  ASSERT_OK(Upload(absl::StrFormat("name: 'd' last: true table { %s }", kColumns)));
  const std::string spec = "name: 'm' data { dataset: 'd' } request_id: 'r' ";
  const std::string kept = Fit(spec + "wait_seconds: 0").value().job().id();
  const std::string dropped = Fit("name: 'm' wait_seconds: 0").value().job().id();
  ASSERT_OK(server_->jobs.Cancel(Proto{"id: '" + dropped + "'"}));
  ASSERT_OK(server_->datasets.Delete(Proto{"name: 'd'"}));
  ASSERT_OK(store_->Sweep(now_));
  ASSERT_OK(store_->Sweep(now_));
  Restart();

  ASSERT_OK_AND_ASSIGN(const v1::FitResponse again, Fit(spec));
  EXPECT_TRUE(again.replay());
  EXPECT_EQ(again.job().id(), kept);
  EXPECT_EQ(again.job().model().rows(), 5);
  EXPECT_EQ(server_->jobs.Cancel(Proto{"id: '" + kept + "'"})->state(), v1::JOB_STATE_SUCCEEDED);
  ASSERT_OK_AND_ASSIGN(const auto listed, server_->jobs.List({}));
  ASSERT_EQ(listed.jobs_size(), 2);
  EXPECT_EQ(listed.jobs(0).state(), v1::JOB_STATE_CANCELLED);
  EXPECT_EQ(Get("m").value().version(), 1);
  EXPECT_TRUE(store_->Scan({kTaskKind})->empty());
}

TEST_F(ModelsTest, OnlyScratchExpires) {
  const std::string model = Fit("").value().job().model_name();
  const std::string dataset = Upload("content: 'a\\n1\\n' last: true").value().name();
  ASSERT_OK(Fit("name: 'm'"));
  ASSERT_OK(store_->Sweep(now_ + kScratchSeconds - 60));
  EXPECT_OK(Predict(model));
  ASSERT_OK(store_->Sweep(now_ + kScratchSeconds + 60));
  ASSERT_OK(store_->Sweep(now_ + kScratchSeconds + 120));
  EXPECT_THAT(ErrorOf(Predict(model)), HasSubstr("should not expire"));
  EXPECT_TRUE(absl::IsNotFound(server_->datasets.Get(Proto{"name: '" + dataset + "'"}).status()));
  Restart();
  EXPECT_OK(Predict("m"));
}

TEST_F(ModelsTest, AnUploadThatIsCutShortReplacesNothing) {
  ASSERT_OK(Upload("name: 'd' content: 'a\\n1\\n2\\n' last: true"));
  EXPECT_THAT(ErrorOf(Upload("name: 'd' content: 'a\\n1\\n'")), HasSubstr("cut short"));
  EXPECT_EQ(server_->datasets.Get(Proto{"name: 'd'"}).value().rows(), 2);
}

TEST_F(ModelsTest, AGzipFileWaitsForTheMemoryThatItsTextNeeds) {
  // A member of 154 bytes of text, repeated.
  const std::string member =
      absl::HexStringToBytes("1f8b0800000000000203abe032541894800b0031cc6a849a000000");
  v1::UploadRequest request =
      Proto{"last: true format { types { key: 'x' value: COLUMN_TYPE_TEXT } }"};
  for (int i = 0; i < 40'000; ++i) {
    *request.mutable_content() += member;
  }
  const auto upload = [&] {
    return server_->datasets.Upload(Reader<v1::UploadRequest>({request}), [] { return true; });
  };
  Machine& machine = server_->machine;
  ASSERT_OK_AND_ASSIGN(Gate::Pass all, machine.Reserve("all", machine.memory_bytes(), nullptr));
  EXPECT_TRUE(absl::IsCancelled(upload().status()));
  all.reset();
  EXPECT_EQ(upload().value().dataset().rows(), 79'999);
}

TEST_F(ModelsTest, ALargeAnswerIsRefusedWholeButComesInRuns) {
  ASSERT_OK(Fit("name: 'm'"));
  v1::SampleRequest request = Proto{"model: 'm' data { table { columns { name: 'x' } } }"};
  for (int row = 0; row < 100; ++row) {
    request.mutable_data()->mutable_table()->mutable_columns(0)->add_numbers(row / 25.0);
  }
  request.set_count(100'000);
  EXPECT_THAT(ErrorOf(server_->inference.Sample(request, nullptr)), HasSubstr("SampleStream"));

  request.set_count(6000);
  std::vector<double> joined;
  const auto join = [&](const v1::SampleResponse& run) {
    EXPECT_LT(run.ByteSizeLong(), 4 << 20);
    const auto& numbers = run.samples().columns(0).numbers();
    joined.insert(joined.end(), numbers.begin(), numbers.end());
    return absl::OkStatus();
  };
  ASSERT_OK(server_->inference.SampleStream(request, join, nullptr));
  ASSERT_OK_AND_ASSIGN(const auto whole, server_->inference.Sample(request, nullptr));
  EXPECT_TRUE(std::ranges::equal(joined, whole.samples().columns(0).numbers()));
}

}  // namespace
}  // namespace leadline::server
