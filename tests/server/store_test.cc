#include <fstream>
#include <map>
#include <thread>

#include "core/base/random.h"
#include "server/store/paging.h"
#include "server/store/records.h"
#include "server/store/sqlite.h"
#include "tests/server/scratch_store.h"
#include "tests/support/status_matchers.h"

namespace leadline::server {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;

using Position = std::tuple<std::string, std::string, int64_t>;
using Flat = std::tuple<Position, std::string, int64_t, double>;

Position PositionOf(const Key& key) { return {key.kind, key.name, key.number}; }

std::vector<Flat> Flatten(const std::vector<Record>& records) {
  std::vector<Flat> flat;
  flat.reserve(records.size());
  for (const Record& record : records) {
    flat.emplace_back(PositionOf(record.key), record.value, record.revision, record.expires_at);
  }
  return flat;
}

// What a store should do, as plainly as it can be said.
struct TrivialStore {
  bool Commit(const Batch& batch) {
    for (const auto& [key, revision] : batch.conditions) {
      const auto found = records.find(PositionOf(key));
      if ((found == records.end() ? 0 : found->second.revision) != revision) {
        return false;
      }
    }
    for (const Key& key : batch.erasures) {
      records.erase(PositionOf(key));
    }
    for (const Record& record : batch.writes) {
      records[PositionOf(record.key)] = record;
    }
    return true;
  }

  [[nodiscard]] std::vector<Record> Scan(const Range& range) const {
    std::vector<Record> found;
    for (const auto& [position, record] : records) {
      const bool after = !range.after || (range.descending ? position < PositionOf(*range.after)
                                                           : position > PositionOf(*range.after));
      if (after && record.key.kind == range.kind &&
          (range.name.empty() || record.key.name == range.name)) {
        found.push_back(record);
      }
    }
    if (range.descending) {
      std::ranges::reverse(found);
    }
    found.resize(range.limit > 0 ? std::min<size_t>(range.limit, found.size()) : found.size());
    return found;
  }

  std::map<Position, Record> records;
};

Key RandomKey(Random& random) {
  const std::vector<std::string> names = {"a", "A", "a b", "10", "9", "é'; --"};
  return {random.Below(2) == 0 ? "x" : "y", names[random.Below(6)], random.Below(3) * 5};
}

Batch RandomBatch(Random& random) {
  Batch batch;
  for (int i = random.Below(2); i > 0; --i) {
    batch.conditions.push_back({RandomKey(random), random.Below(3)});
  }
  for (int i = random.Below(2); i > 0; --i) {
    batch.erasures.push_back(RandomKey(random));
  }
  for (int i = random.Below(4); i > 0; --i) {
    batch.writes.push_back({RandomKey(random), std::string(random.Below(3) * 3000, random.Below(3)),
                            1 + random.Below(2), "", random.Below(3) * 10.0});
  }
  return batch;
}

void RunSql(const fs::path& file, const std::string& sql) {
  ASSERT_OK(sqlite::Connection::Open(file).value()->RunScript(sql));
}

TEST(Store, AgreesWithATrivialOneUnderRandomOperations) {
  ScratchStore store;
  TrivialStore model;
  Random random(1);
  for (int step = 0; step < 600; ++step) {
    const Batch batch = RandomBatch(random);
    ASSERT_EQ(store->Commit(batch).code(),
              model.Commit(batch) ? absl::StatusCode::kOk : absl::StatusCode::kAborted);
    if (random.Below(40) == 0) {
      store.Reopen();
    }
    if (random.Below(40) == 0) {
      ASSERT_OK(store->Sweep(15));
      std::erase_if(model.records, [](const auto& entry) { return entry.second.expires_at == 10; });
    }
    const Key key = RandomKey(random);
    ASSERT_EQ(store->Get(key).value().has_value(), model.records.contains(PositionOf(key)));
    const Range range = {key.kind, random.Below(2) == 0 ? "" : RandomKey(random).name,
                         random.Below(2) == 0 ? std::nullopt : std::optional(key),
                         random.Below(2) == 0, random.Below(4)};
    ASSERT_EQ(Flatten(store->Scan(range).value()), Flatten(model.Scan(range))) << "step " << step;
  }
}

TEST(Store, ConcurrentIncrementsAreNeitherLostNorDoubled) {
  ScratchStore store;
  const Key key = {"counter", "c"};
  const auto increment = [&]() -> absl::StatusOr<int64_t> {
    const int64_t seen = store->Get(key).value().value_or(Record{key, "", 0}).revision;
    RETURN_IF_ERROR(
        store->Commit({{{key, seen}}, {}, {{key, "", seen + 1}, {{"ticket", RandomHex(16)}, ""}}}));
    return seen;
  };
  std::vector<std::jthread> threads(8);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int i = 0; i < 25; ++i) {
        EXPECT_OK(RetryConflicts(increment));
      }
    });
  }
  threads.clear();
  EXPECT_EQ(store->Get(key).value()->revision, 200);
  EXPECT_EQ(store->Scan({"ticket"})->size(), 200);
}

TEST(Store, BlobsComeBackWholeAtEverySize) {
  ScratchStore store;
  Random random(2);
  for (const size_t size : {0, 1, 1 << 20, 5'000'000}) {
    std::string bytes(size, 0);
    std::ranges::generate(bytes, [&] { return static_cast<char>(random.Bits()); });
    const std::string_view view = bytes;
    ASSERT_OK_AND_ASSIGN(const std::string id,
                         store->PutBlob({view.substr(0, size / 9), view.substr(size / 9)}));
    store.Reopen();
    EXPECT_TRUE(store->GetBlob(id).value() == bytes) << size;
  }
}

TEST(Store, ABlobGoesAtTheSecondSweepAfterItsLastRecord) {
  ScratchStore store;
  ASSERT_OK_AND_ASSIGN(const std::string id, store->PutBlob({"table"}));
  ASSERT_OK(store->Sweep(0));
  const Batch name_twice = {{}, {}, {{{"a", "a"}, "", 1, id, 10}, {{"b", "b"}, "", 1, id, 20}}};
  ASSERT_OK(store->Commit(name_twice));
  for (const double now : {15, 16, 25}) {
    ASSERT_OK(store->Sweep(now));
    EXPECT_OK(store->GetBlob(id));
  }
  ASSERT_OK(store->Sweep(26));
  EXPECT_FALSE(store->GetBlob(id).ok());
  EXPECT_TRUE(absl::IsNotFound(store->Commit(name_twice)));
}

TEST(Store, DamageIsReportedAndHarmsNothingElse) {
  ScratchStore store;
  ASSERT_OK(store->Commit({{}, {}, {{{"k", "bad"}, "abc"}, {{"k", "good"}, "abc"}}}));
  const std::string changed = store->PutBlob({"abc"}).value();
  const std::string cut = store->PutBlob({std::string(3'000'000, 'x')}).value();
  const std::string whole = store->PutBlob({"abc"}).value();
  store.Close();
  RunSql(store.directory() / "records.db", "UPDATE records SET value = x'61' WHERE name = 'bad'");
  std::filesystem::resize_file(store.directory() / "blobs" / cut, 1 << 20);
  std::fstream(store.directory() / "blobs" / changed) << 'x';
  store.Reopen();
  EXPECT_TRUE(absl::IsDataLoss(store->Get({"k", "bad"}).status()));
  EXPECT_TRUE(absl::IsDataLoss(store->GetBlob(changed).status()));
  EXPECT_TRUE(absl::IsDataLoss(store->GetBlob(cut).status()));
  EXPECT_EQ(store->Get({"k", "good"}).value()->value, "abc");
  EXPECT_EQ(store->GetBlob(whole).value(), "abc");
}

TEST(Store, RefusesASecondServerANewerFormatAndAForeignFile) {
  ScratchStore store;
  EXPECT_THAT(ErrorOf(OpenSqliteStore(store.directory())), HasSubstr("another Leadline server"));
  store.Close();
  RunSql(store.directory() / "records.db", "PRAGMA user_version = 2");
  EXPECT_THAT(ErrorOf(OpenSqliteStore(store.directory())), HasSubstr("has format 2"));
  RunSql(store.directory() / "records.db", "PRAGMA application_id = 7");
  EXPECT_THAT(ErrorOf(OpenSqliteStore(store.directory())), HasSubstr("not a Leadline store"));
}

TEST(Store, IsPrivateToItsUser) {
  const ScratchStore store;
  const fs::perms others = fs::perms::group_all | fs::perms::others_all;
  EXPECT_EQ(fs::status(store.directory()).permissions() & others, fs::perms::none);
  for (const auto& file : fs::directory_iterator(store.directory())) {
    EXPECT_EQ(file.status().permissions() & others, fs::perms::none) << file;
  }
}

TEST(Paging, VisitsEachRecordOnceAndSkipsWithoutShorteningPages) {
  ScratchStore store;
  Batch batch;
  for (int number = 0; number < 500; ++number) {
    batch.writes.push_back({{"k", "a:b", number}, ""});
  }
  ASSERT_OK(store->Commit(batch));
  std::vector<std::vector<int>> pages;
  const auto add = [&](const Record& record) -> absl::StatusOr<size_t> {
    if (record.key.number % 110 != 0) {
      return 0;
    }
    pages.back().push_back(record.key.number);
    return 1;
  };
  std::string token;
  do {
    pages.emplace_back();
    ASSERT_OK_AND_ASSIGN(token, FillPage(*store, {"k"}, 3, token, add));
  } while (!token.empty());
  EXPECT_THAT(pages, ElementsAre(ElementsAre(0, 110, 220), ElementsAre(330, 440)));
  EXPECT_THAT(ErrorOf(FillPage(*store, {"k"}, 3, "junk", add)), HasSubstr("page_token \"junk\""));
}

}  // namespace
}  // namespace leadline::server
