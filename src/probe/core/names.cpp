// SPDX-License-Identifier: MIT
#include "names.hpp"

#include "process.hpp"

#include <algorithm>

namespace cyclescope::probe {
namespace {

using layout::Arena;
using layout::NameEntry;
using layout::NameKind;

std::uint64_t hash_of(NameKind kind, std::string_view name) {
  constexpr std::uint64_t odd_multiplier = 0x9e3779b97f4a7c15;
  std::uint64_t hash = static_cast<std::uint64_t>(kind) + 1;
  const auto mix = [&hash](std::uint64_t word) {
    hash = (hash ^ word) * odd_multiplier;
    hash ^= hash >> 32U;
  };
  std::uint64_t word = 0;
  for (; name.size() >= sizeof word; name.remove_prefix(sizeof word)) {
    std::memcpy(&word, name.data(), sizeof word);
    mix(word);
  }
  word = 0;
  for (const char byte : name) word = word << 8U | static_cast<unsigned char>(byte);
  mix(word);
  return hash;
}

bool matches(const Arena& arena, std::uint32_t id, NameKind kind, std::string_view name) {
  const std::size_t offset = arena.name_entries[id % layout::name_count].load(std::memory_order_acquire) - 1U;
  if (offset + sizeof(NameEntry) + name.size() > layout::name_text_bytes) return false;
  NameEntry entry{};
  const char* bytes = arena.name_text.data() + offset;
  std::memcpy(&entry, bytes, sizeof entry);
  return entry.kind == kind && entry.name_bytes == name.size() &&
         std::string_view(bytes + sizeof entry, name.size()) == name;
}

// Takes `amount` from a shared supply, and returns where it starts, or `limit` if too little is left.
std::uint32_t allocate(std::atomic<std::uint32_t>& used, std::uint32_t amount, std::uint32_t limit) {
  std::uint32_t start = used.load(std::memory_order_relaxed);
  do {
    if (start > limit - amount) return limit;
  } while (!used.compare_exchange_weak(start, start + amount, std::memory_order_relaxed));
  return start;
}

// Adds a name to the table, and returns its id, or 0 if the table is full.
std::uint32_t add(Arena& arena, NameKind kind, std::string_view name, SourceLine source) {
  if (kind == NameKind::tag_key &&
      allocate(arena.header.tag_keys_used, 1, layout::tag_key_count) == layout::tag_key_count)
    return 0;
  constexpr std::size_t max_file_bytes = 512;
  std::string_view file = source.file == nullptr ? "" : source.file;
  file.remove_prefix(file.size() - std::min(file.size(), max_file_bytes));
  const NameEntry entry{kind, source.line, static_cast<std::uint16_t>(name.size()),
                        static_cast<std::uint16_t>(file.size())};

  const auto bytes = static_cast<std::uint32_t>(sizeof entry + name.size() + file.size());
  const std::uint32_t offset = allocate(arena.header.name_text_used, bytes, layout::name_text_bytes);
  if (offset == layout::name_text_bytes) return 0;
  const std::uint32_t id =
      layout::first_name + allocate(arena.header.names_used, 1, layout::name_count - layout::first_name);
  if (id == layout::name_count) return 0;

  char* place = arena.name_text.data() + offset;
  std::memcpy(place, &entry, sizeof entry);
  std::copy(file.begin(), file.end(), std::copy(name.begin(), name.end(), place + sizeof entry));
  arena.name_entries[id].store(offset + 1, std::memory_order_release);
  return id;
}

std::uint32_t find_or_add(Arena& arena, NameKind kind, std::string_view name, SourceLine source) {
  constexpr std::uint64_t max_probes = 256;  // The table is at most half full, unless it holds garbage.
  const std::uint64_t hash = hash_of(kind, name);
  std::uint32_t added = 0;
  for (std::uint64_t probe = 0; probe < max_probes; ++probe) {
    std::atomic<std::uint32_t>& cell = arena.name_hash[(hash + probe) % arena.name_hash.size()];
    std::uint32_t id = cell.load(std::memory_order_acquire);
    if (id == 0) {
      if (added == 0) added = add(arena, kind, name, source);
      if (added == 0) break;
      if (cell.compare_exchange_strong(id, added, std::memory_order_acq_rel)) return added;
    }
    if (id < layout::name_count && matches(arena, id, kind, name)) return id;
  }
  // A key that does not fit is no loss here, since the recorder counts each tag that has no key.
  if (kind != NameKind::tag_key) count_loss(arena, layout::Loss::names);
  return layout::overflow_name;
}

// This is a function apart from `intern`, so that only a long name costs a kilobyte of stack.
__attribute__((noinline)) std::uint32_t intern_cut(Arena& arena, NameKind kind, std::string_view name,
                                                   SourceLine source) {
  return find_or_add(arena, kind, detail::BoundedText(name).view(), source);
}

}  // namespace

std::uint32_t intern(Arena& arena, NameKind kind, std::string_view name, SourceLine source) noexcept {
  return name.size() <= detail::BoundedText::limit ? find_or_add(arena, kind, name, source)
                                                   : intern_cut(arena, kind, name, source);
}

}  // namespace cyclescope::probe
