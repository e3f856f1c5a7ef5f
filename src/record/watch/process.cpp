#include "record/watch/process.hpp"

#include "base/clocks.hpp"
#include "kernel/thread_files.hpp"

namespace cs::record {

void WatchedProcess::note_exec() {
  space_.replace_all({});
  last_read_.clear();
  is_stale_ = false;
  has_own_ids.reset();
}

symbols::AddressSpace& WatchedProcess::space(pid_t tid, Nanos now_ns) {
  if (!std::exchange(is_stale_, false)) return space_;
  const Nanos before_ns = cpu_time_of_thread();
  std::vector<kernel::Mapping> mappings = kernel::code_mappings(tid);
  read_again_at_ns_ = now_ns + std::clamp(200 * (cpu_time_of_thread() - before_ns), 10 * millisecond, second);
  // If the process has gone, what was known is the best that there is.
  if (!mappings.empty() && mappings != last_read_) space_.replace_all(last_read_ = std::move(mappings));
  return space_;
}

bool LiveMemory::read(std::uint64_t address, std::span<std::byte> into) {
  constexpr std::size_t most_pages = 64;
  while (!into.empty()) {
    const std::uint64_t offset = address % page_bytes;
    const auto [page, added] = pages_.try_emplace(address - offset);
    if (added &&
        (pages_.size() > most_pages || kernel::read_memory(tid_, page->first, page->second) < page_bytes)) {
      pages_.erase(page);
      return false;
    }
    const std::size_t size = std::min(into.size(), page_bytes - offset);
    std::copy_n(page->second.begin() + offset, size, into.begin());
    into = into.subspan(size);
    address += size;
  }
  return true;
}

}  // namespace cs::record
