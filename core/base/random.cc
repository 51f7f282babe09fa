#include "core/base/random.h"

#include <xxhash.h>

namespace leadline {

Random::Random(uint64_t seed, std::string_view name, uint64_t index)
    : engine_(XXH64(&index, sizeof index, XXH64(name.data(), name.size(), seed))) {}

}  // namespace leadline
