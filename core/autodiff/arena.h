#pragma once

#include <cstddef>
#include <memory>
#include <vector>

namespace leadline::autodiff {

// Memory that is handed out in order and taken back all at once. After the first training step it
// is one block, and no step allocates.
class Arena {
 public:
  // Not cleared. It starts on a cache line.
  void* Take(size_t bytes);
  void Reset();

 private:
  struct alignas(64) Line {
    std::byte bytes[64];
  };

  void Grow(size_t lines);

  std::vector<std::unique_ptr<Line[]>> blocks_;
  // In lines: the last block's size and use, and the use of all of them.
  size_t size_ = 0;
  size_t used_ = 0;
  size_t taken_ = 0;
};

}  // namespace leadline::autodiff
