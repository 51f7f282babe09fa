// On a processor older than the build's -march, says so instead of dying of an illegal instruction.
#if defined(__x86_64__)

#include <cstdio>
#include <cstdlib>

namespace {

// Runs before every other initialiser, and is itself built for any x86-64 processor.
__attribute__((constructor(101), target("arch=x86-64"))) void RefuseOlderProcessor() {
  __builtin_cpu_init();
  const char* missing = nullptr;
#ifdef __AVX512F__
  missing = __builtin_cpu_supports("avx512f") ? missing : "AVX-512";
#endif
#ifdef __BMI2__
  missing = __builtin_cpu_supports("bmi2") ? missing : "BMI2";
#endif
#ifdef __FMA__
  missing = __builtin_cpu_supports("fma") ? missing : "FMA";
#endif
#ifdef __AVX2__
  missing = __builtin_cpu_supports("avx2") ? missing : "AVX2";
#endif
#ifdef __AVX__
  missing = __builtin_cpu_supports("avx") ? missing : "AVX";
#endif
#ifdef __SSE4_2__
  missing = __builtin_cpu_supports("sse4.2") ? missing : "SSE4.2";
#endif
  if (missing != nullptr) {
    std::fprintf(stderr,
                 "leadline: this build needs a processor with %s, and this one lacks it; build "
                 "again with cmake -DLEADLINE_ARCH=native\n",
                 missing);
    std::_Exit(EXIT_FAILURE);
  }
}

}  // namespace

#endif
