// The answers to recent requests, which are saved to a file now and then.
#pragma once

#include <array>
#include <cstddef>
#include <optional>

namespace demo {

// Any thread may use it. All caches share one lock.
class Cache {
 public:
  // Its file is in /var/tmp, and has been deleted already. If it cannot be made, nothing is saved.
  Cache();
  ~Cache();
  Cache(const Cache&) = delete;
  Cache& operator=(const Cache&) = delete;

  [[nodiscard]] std::optional<std::size_t> get(long id) const;
  void put(long id, std::size_t answer);
  // The demo's mistake: it keeps the lock until the disk has answered.
  void save() const;

 private:
  struct Entry {
    long id = 0;
    std::size_t answer = 0;
  };
  static constexpr std::size_t size = 1 << 16;

  std::array<Entry, size> entries_{};
  int file_ = -1;
};

}  // namespace demo
