// What the known programs share. Each takes a mode, and maybe a number: known_scopes threads 1000.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <string>
#include <thread>
#include <vector>

namespace known {

using namespace std::chrono_literals;
using Modes = std::map<std::string, std::function<void(long number)>>;

inline int run(const Modes& modes, int argc, char** argv) {
  modes.at(argc > 1 ? argv[1] : "")(argc > 2 ? std::strtol(argv[2], nullptr, 10) : 0);
  return 0;
}

inline void spin_for(std::chrono::nanoseconds length) {
  for (const auto end = std::chrono::steady_clock::now() + length; std::chrono::steady_clock::now() < end;) {
  }
}

inline void in_threads(long count, const std::function<void()>& work) {
  std::vector<std::thread> threads(static_cast<std::size_t>(count));
  for (std::thread& thread : threads) thread = std::thread(work);
  for (std::thread& thread : threads) thread.join();
}

// Pages that fault once each, when they are touched.
class FreshPages {
 public:
  explicit FreshPages(long count) : bytes_(static_cast<std::size_t>(count) * page_bytes_) {
    memory_ =
        static_cast<char*>(mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    madvise(memory_, bytes_, MADV_NOHUGEPAGE);
  }
  ~FreshPages() { munmap(memory_, bytes_); }
  FreshPages(const FreshPages&) = delete;
  FreshPages& operator=(const FreshPages&) = delete;

  // A sanitizer's checks would take faults of their own.
  __attribute__((no_sanitize("address", "thread"))) void touch(long count) {
    for (; count > 0; --count, touched_ += page_bytes_) *static_cast<volatile char*>(memory_ + touched_) = 1;
  }

 private:
  std::size_t page_bytes_ = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  std::size_t bytes_;
  char* memory_;
  std::size_t touched_ = 0;
};

inline void say(const char* line) {
  std::puts(line);
  std::fflush(stdout);
}

// Returns false at the end of the input.
inline bool wait_for_line() {
  int character = 0;
  while ((character = std::getchar()) != '\n' && character != EOF) {
  }
  return character != EOF;
}

}  // namespace known
