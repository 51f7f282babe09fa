#include "core/numeric/blas_turn.h"

#include <cblas.h>

#include <condition_variable>
#include <mutex>

namespace leadline {
namespace {

struct Turns {
  Turns() { openblas_set_num_threads(1); }
  std::mutex mutex;
  std::condition_variable freed;
  int free = 64;
};

Turns& TheTurns() {
  static Turns turns;
  return turns;
}

}  // namespace

BlasTurn::BlasTurn() {
  Turns& turns = TheTurns();
  std::unique_lock lock(turns.mutex);
  turns.freed.wait(lock, [&] { return turns.free > 0; });
  --turns.free;
}

BlasTurn::~BlasTurn() {
  Turns& turns = TheTurns();
  const std::lock_guard lock(turns.mutex);
  ++turns.free;
  turns.freed.notify_one();
}

}  // namespace leadline
