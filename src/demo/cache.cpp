#include "cache.hpp"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <string>

namespace {
std::mutex g_cache;
}

namespace demo {

Cache::Cache() {
  std::string path = "/var/tmp/demo-cache-XXXXXX";
  file_ = mkstemp(path.data());
  if (file_ >= 0) unlink(path.c_str());
}

Cache::~Cache() {
  if (file_ >= 0) close(file_);
}

std::optional<std::size_t> Cache::get(long id) const {
  const std::lock_guard lock(g_cache);
  const Entry& entry = entries_.at(static_cast<std::size_t>(id) % size);
  return entry.id == id ? std::optional(entry.answer) : std::nullopt;
}

void Cache::put(long id, std::size_t answer) {
  const std::lock_guard lock(g_cache);
  entries_.at(static_cast<std::size_t>(id) % size) = {id, answer};
}

void Cache::save() const {
  if (file_ < 0) return;
  const std::lock_guard lock(g_cache);
  if (pwrite(file_, entries_.data(), sizeof entries_, 0) < 0 || fsync(file_) != 0)
    std::perror("The cache was not saved");
}

}  // namespace demo
