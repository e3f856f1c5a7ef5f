// SPDX-License-Identifier: MIT
#include "texts.hpp"

#include <array>
#include <cstring>
#include <new>

namespace cyclescope::annotations {
namespace {

constexpr std::size_t store_bytes = 16U << 20U;

// These cost memory only as they are used. The table is never more than half full.
alignas(KeptText) std::array<char, store_bytes> store;
std::array<std::atomic<std::uint32_t>, 2 * store_bytes / sizeof(KeptText)>
    table;  // places in `store`, plus 1
std::atomic<std::size_t> used{0};

std::size_t first_cell(std::string_view text) {
  std::uint64_t hash = text.size();
  const auto mix = [&hash](std::uint64_t word) {
    hash = (hash ^ word) * 0x9e3779b97f4a7c15;
    hash ^= hash >> 32U;
  };
  std::uint64_t word = 0;
  for (; text.size() >= sizeof word; text.remove_prefix(sizeof word)) {
    std::memcpy(&word, text.data(), sizeof word);
    mix(word);
  }
  for (const char byte : text) word = word << 8U | static_cast<unsigned char>(byte);
  mix(word);
  return hash % table.size();
}

KeptText* text_in(std::uint32_t cell) { return reinterpret_cast<KeptText*>(&store[cell - 1]); }

std::uint32_t add(TextKind kind, std::string_view text, bool is_needed, void (*prepare)(KeptText&)) {
  const std::size_t bytes = sizeof(KeptText) + (text.size() / alignof(KeptText) + 1) * alignof(KeptText);
  std::size_t start = used.load(std::memory_order_relaxed);
  do {
    if (start + bytes > (is_needed ? store_bytes : store_bytes / 4 * 3)) return 0;
  } while (!used.compare_exchange_weak(start, start + bytes, std::memory_order_relaxed));
  auto* kept = new (&store[start]) KeptText{{}, {0}, {0}, static_cast<std::uint32_t>(text.size()), kind};
  if (!text.empty()) std::memcpy(&store[start + sizeof(KeptText)], text.data(), text.size());
  if (prepare != nullptr) prepare(*kept);
  return static_cast<std::uint32_t>(start + 1);
}

template <typename Add>
KeptText* search(TextKind kind, std::string_view text, Add add_it) {
  std::uint32_t added = 0;
  for (std::size_t place = first_cell(text);; place = (place + 1) % table.size()) {
    std::uint32_t cell = table[place].load(std::memory_order_acquire);
    if (cell == 0) {
      if (added == 0) added = add_it();
      if (added == 0) return nullptr;
      if (table[place].compare_exchange_strong(cell, added, std::memory_order_acq_rel)) return text_in(added);
    }
    if (KeptText* kept = text_in(cell); kept->kind == kind && kept->text() == text) return kept;
  }
}

}  // namespace

KeptText* find_text(TextKind kind, std::string_view text) noexcept {
  return search(kind, text, [] { return 0U; });
}

KeptText* keep_text(TextKind kind, std::string_view text, bool is_needed,
                    void (*prepare)(KeptText&)) noexcept {
  return search(kind, text, [&] { return add(kind, text, is_needed, prepare); });
}

}  // namespace cyclescope::annotations
