#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

namespace leadline::server {

// Keeps the most recently used entries, up to a total size. An entry that someone holds is never
// dropped, so there is only ever one for a key, and its own mutex can guard its loading.
template <typename Entry>
class Cache {
 public:
  explicit Cache(int64_t capacity_bytes) : capacity_(capacity_bytes) {}

  // The entry for `key`, which is made empty if there is none.
  std::shared_ptr<Entry> Hold(const std::string& key) {
    const std::lock_guard lock(mutex_);
    if (const auto found = index_.find(key); found != index_.end()) {
      slots_.splice(slots_.begin(), slots_, found->second);
    } else {
      slots_.push_front({key, std::make_shared<Entry>(), 0});
      index_[key] = slots_.begin();
      Resize(slots_.front(), 0);
    }
    std::shared_ptr<Entry> entry = slots_.front().entry;
    Trim();
    return entry;
  }

  // Records the size of an entry that the caller holds.
  void SetSize(const std::string& key, int64_t bytes) {
    const std::lock_guard lock(mutex_);
    Resize(*index_.at(key), bytes);
    Trim();
  }

 private:
  struct Slot {
    std::string key;
    std::shared_ptr<Entry> entry;
    int64_t bytes;
  };

  void Resize(Slot& slot, int64_t bytes) {
    // Even an empty entry counts, so that asking for unknown keys cannot fill the memory.
    constexpr int64_t kOverhead = 1024;
    bytes += kOverhead + 2 * std::ssize(slot.key);
    total_ += bytes - slot.bytes;
    slot.bytes = bytes;
  }

  void Trim() {
    for (auto slot = slots_.end(); total_ > capacity_ && slot != slots_.begin();) {
      if ((--slot)->entry.use_count() == 1) {
        total_ -= slot->bytes;
        index_.erase(slot->key);
        slot = slots_.erase(slot);
      }
    }
  }

  const int64_t capacity_;
  std::mutex mutex_;
  int64_t total_ = 0;
  // The most recently used first.
  std::list<Slot> slots_;
  std::unordered_map<std::string, typename std::list<Slot>::iterator> index_;
};

}  // namespace leadline::server
