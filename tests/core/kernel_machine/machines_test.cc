#include <set>

#include "core/base/parallel.h"
#include "core/catalog/catalog.h"
#include "core/model/query.h"
#include "leadline/v1/kernel_machine.pb.h"
#include "tests/support/tables.h"

namespace leadline {
namespace {

// Three classes that overlap, in a number and in a sentence.
Table Notes(int rows) {
  Random random(0);
  std::vector<double> x(rows);
  std::vector<std::string> notes(rows);
  std::vector<std::string> classes(rows);
  for (int row = 0; row < rows; ++row) {
    x[row] = row % 3 + 0.3 * random.Normal();
    notes[row] = absl::StrFormat("w%d w%d", row % 3 + random.Below(4), random.Below(6));
    classes[row] = absl::StrFormat("c%d", row % 3);
  }
  return TableOf({Numbers("x", x), Texts("note", notes), Texts("y", classes)});
}

// Enough rows for each pair of classes to shrink, and for the cache to forget.
TEST(KernelMachines, GiveTheSameModelOfManyClassesAtAnyThreadCount) {
  v1::SvmOptions options;
  options.add_text("note");
  options.set_cache_megabytes(1);
  std::set<std::string> saved;
  for (const int threads : {1, 4}) {
    WithThreads(threads, [&] {
      saved.insert(FitTable(**FindAlgorithm("svm"), options, Notes(3300)).value().model->Save());
    });
  }
  EXPECT_EQ(saved.size(), 1);
}

TEST(KernelMachines, ReloadWordsAndPrimalWeightsAndSurviveTheirDamage) {
  const Algorithm& perceptron = **FindAlgorithm("kernel_perceptron");
  v1::KernelPerceptronOptions options;
  options.add_text("note");
  options.set_kernel("linear()");
  const Table table = Notes(9);
  ASSERT_OK_AND_ASSIGN(const FitResult fit, FitTable(perceptron, options, table));
  const std::string saved = fit.model->Save();
  ASSERT_OK_AND_ASSIGN(const auto loaded, perceptron.learner->Load(saved, {}));
  EXPECT_EQ(Predict(*loaded, table, {})->table.Fingerprint(),
            Predict(*fit.model, table, {})->table.Fingerprint());
  Random random(0);
  for (int trial = 0; trial < 2000; ++trial) {
    std::string damaged = saved;
    damaged[random.Below(saved.size())] = static_cast<char>(random.Below(256));
    const auto model = perceptron.learner->Load(damaged, {});
    const absl::Status status = model.ok() ? Predict(**model, table, {}).status() : model.status();
    EXPECT_TRUE(status.ok() || absl::IsDataLoss(status) || absl::IsInvalidArgument(status))
        << status;
  }
}

}  // namespace
}  // namespace leadline
