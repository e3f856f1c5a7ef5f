// SPDX-License-Identifier: MIT
//
// The open calls of all threads, by the address of the stack's word that holds their return address. No two
// live calls share that word, on whatever thread or fiber, unless one has jumped to the other.
#pragma once

#include "state.hpp"

namespace cyclescope::timed {

struct alignas(64) OpenCall {
  std::uintptr_t key;  // the word's address, plus a tail call's place in its chain; 0 if this is free
  cyclescope_scope scope;
  std::uintptr_t returns_to;
  const Site* site;
  std::uint32_t tail_calls;
};

// The places that the low bits of a key leave.
inline constexpr std::uint32_t max_tail_calls = 7;

inline std::uint64_t spread(std::uint64_t value) { return value * 0x9e3779b97f4a7c15; }

class OpenCalls {
 public:
  OpenCall* find(std::uintptr_t key) {
    return first(key, has_spilled(), [key](OpenCall& call) { return key_of(call) == key; });
  }

  // Returns null if there is no room. A call that was left without a return may still be in the place.
  OpenCall* claim(std::uintptr_t key) {
    return first(key, true, [key](OpenCall& call) {
      return key_of(call) == key || (key_of(call) == 0 && claim_if_free(call, key));
    });
  }

  // The first place that `find` and `claim` try.
  OpenCall& home_of(std::uintptr_t key) { return usual[spread(key) >> (64 - usual_bits)]; }

  static bool claim_if_free(OpenCall& call, std::uintptr_t key) {
    std::uintptr_t seen = 0;
    return __atomic_compare_exchange_n(&call.key, &seen, key, false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
  }

  static void release(OpenCall& call) {
    call.scope.nesting = 0;
    call.tail_calls = 0;
    __atomic_store_n(&call.key, 0, __ATOMIC_RELEASE);
  }

  static std::uintptr_t key_of(const OpenCall& call) { return __atomic_load_n(&call.key, __ATOMIC_RELAXED); }

  static constexpr unsigned usual_bits = 14;
  OpenCall usual[1U << usual_bits];

 private:
  [[nodiscard]] bool has_spilled() const { return __atomic_load_n(&has_spilled_, __ATOMIC_RELAXED); }

  template <typename Accept>
  OpenCall* first(std::uintptr_t key, bool spills, Accept accept) {
    const std::uint64_t hash = spread(key);
    for (std::uint64_t step = 0; step < 4; ++step) {
      OpenCall& call = usual[((hash >> (64 - usual_bits)) + step) % (1U << usual_bits)];
      if (CYCLESCOPE_LIKELY_(accept(call))) return &call;
    }
    if (!spills) return nullptr;
    __atomic_store_n(&has_spilled_, true, __ATOMIC_RELAXED);
    for (std::uint64_t step = 0; step < 16; ++step) {
      OpenCall& call = spilled_[((hash >> (64 - spilled_bits)) + step) % (1U << spilled_bits)];
      if (accept(call)) return &call;
    }
    return nullptr;
  }

  // Only very deep stacks, or thousands of them, touch this memory.
  static constexpr unsigned spilled_bits = 19;
  OpenCall spilled_[1U << spilled_bits];
  bool has_spilled_;
};

}  // namespace cyclescope::timed
