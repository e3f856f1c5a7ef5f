// SPDX-License-Identifier: MIT
//
// Texts that are kept for the life of the process, each once. It takes no lock, so a fork cannot leave it
// stuck.
#pragma once

#include <atomic>
#include <cstdint>
#include <string_view>

namespace cyclescope::annotations {

enum class TextKind : std::uint8_t { handle, shared_handle, domain, name, pattern };

struct KeptText {
  // Room for what an interface wants at the address that it is given. It starts as zeros.
  alignas(8) unsigned char head[48];
  std::atomic<std::uint32_t> id;     // of a name or a pattern in the arena, or 0
  std::atomic<std::uint32_t> names;  // how many names a pattern has let through
  std::uint32_t size;
  TextKind kind;

  // A null follows it.
  [[nodiscard]] std::string_view text() const { return {reinterpret_cast<const char*>(this + 1), size}; }
};

KeptText* find_text(TextKind kind, std::string_view text) noexcept;

// Finds it or adds it. `prepare` fills in the head before other threads can see it. Returns null if there is
// no room. Texts that are not `is_needed` get only the first three quarters.
KeptText* keep_text(TextKind kind, std::string_view text, bool is_needed = true,
                    void (*prepare)(KeptText&) = nullptr) noexcept;

}  // namespace cyclescope::annotations
