// Prints the seconds that the server's reader takes to turn a file into a table, a few times over.
//
//   read_csv FILE
#include <fcntl.h>
#include <sys/mman.h>

#include <chrono>
#include <cstdio>
#include <filesystem>

#include "core/data/csv_reader.h"

int main(int count, char** arguments) {
  if (count != 2) {
    std::fprintf(stderr, "usage: read_csv FILE\n");
    return 2;
  }
  const size_t size = std::filesystem::file_size(arguments[1]);
  const int descriptor = open(arguments[1], O_RDONLY);
  for (int round = 0; round < 5; ++round) {
    const auto start = std::chrono::steady_clock::now();
    void* content = mmap(nullptr, size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, descriptor, 0);
    if (content == MAP_FAILED) {
      std::perror(arguments[1]);
      return 1;
    }
    const auto file = leadline::ReadCsv({static_cast<const char*>(content), size}, {}, {});
    munmap(content, size);
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    if (!file.ok()) {
      std::fprintf(stderr, "%s\n", file.status().ToString().c_str());
      return 1;
    }
    std::printf("%g\n", taken.count());
  }
}
