// SPDX-License-Identifier: MIT
#include "ring.hpp"

#include "process.hpp"

#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

namespace cyclescope::probe {
namespace {

using layout::Arena;
using layout::Slot;

// A nesting number holds the slot's number, a count of breaks in the nesting, and the depth since the latest
// break.
constexpr unsigned nesting_depth_bits = CYCLESCOPE_NESTING_DEPTH_BITS_;
constexpr std::uint64_t nesting_breaks_mask = ((1ULL << nesting_slot_shift) - 1) >> nesting_depth_bits
                                                                                        << nesting_depth_bits;

constexpr std::uint64_t first_nesting(std::uint64_t slot_index) {
  return (slot_index + 1) << nesting_slot_shift;
}

// The writer of a thread that has no slot. It matches no gate and no nesting number, so the inline code never
// writes to it.
cyclescope_writer no_writer{};

struct Thread {
  pid_t tid;
  std::uint32_t uses_without_slot;
  std::uint32_t searched_in;     // the gate under which the thread last looked for a slot
  cyclescope_writer own_writer;  // keeps self time right while the thread has no slot
};
thread_local Thread this_thread{};

// Threads in two containers may have the same ids. Another copy of the probe in this process may not know its
// namespace.
bool is_slot_of(const Slot& slot, pid_t pid, pid_t tid) {
  if (slot.tid.load(std::memory_order_acquire) != tid || slot.pid.load(std::memory_order_relaxed) != pid)
    return false;
  const std::uint32_t theirs = slot.pid_namespace.load(std::memory_order_relaxed);
  return (theirs == pid_namespace() || theirs == 0 || pid_namespace() == 0) && !layout::has_died(slot);
}

void hold_for_life(Slot& slot) {
  static_assert(sizeof(pthread_mutex_t) <= sizeof slot.life);
  auto* mutex = reinterpret_cast<pthread_mutex_t*>(slot.life.data());
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  if (pthread_mutex_init(mutex, &attributes) == 0) static_cast<void>(pthread_mutex_trylock(mutex));
  pthread_mutexattr_destroy(&attributes);
}

// Another copy of the probe, or an earlier recording, may already have given this thread a slot.
Slot* find_or_take_slot(Arena& arena) {
  const KeepErrno keep_errno;
  const pid_t pid = getpid();
  const auto tid = this_thread.tid = static_cast<pid_t>(syscall(SYS_gettid));
  if (tid <= 0) return nullptr;  // A seccomp filter has refused, so slots cannot be told apart.
  std::uint32_t used = std::min(arena.header.slots_used.load(), layout::slot_count);
  for (std::uint32_t index = 0; index < used; ++index) {
    if (is_slot_of(arena.slots[index], pid, tid)) return &arena.slots[index];
  }
  for (std::uint32_t index = 0; index < layout::slot_count; ++index) {
    Slot& slot = arena.slots[index];
    std::uint32_t taken = slot.taken.load(std::memory_order_relaxed);
    if (taken != 0 || layout::is_held(slot) ||
        !slot.taken.compare_exchange_strong(taken, layout::taken_by_thread))
      continue;
    while (used <= index && !arena.header.slots_used.compare_exchange_weak(used, index + 1)) {
    }
    hold_for_life(slot);
    prctl(PR_GET_NAME, slot.name.data());
    slot.writer.nesting = first_nesting(index);
    slot.pid_namespace.store(pid_namespace(), std::memory_order_relaxed);
    slot.pid.store(pid, std::memory_order_relaxed);
    slot.tid.store(tid, std::memory_order_release);
    return &slot;
  }
  return nullptr;
}

Slot* slot_of_this_thread(Arena& arena, std::uint32_t gate) {
  if (cyclescope_thread_writer != &no_writer) {
    auto* slot = reinterpret_cast<Slot*>(cyclescope_thread_writer);
    if (slot->tid.load(std::memory_order_relaxed) == this_thread.tid) return slot;
    cyclescope_thread_writer = &no_writer;
  }
  if (std::exchange(this_thread.searched_in, gate) != gate) this_thread.uses_without_slot = 0;
  constexpr std::uint32_t uses_between_searches = 4096;
  if (this_thread.uses_without_slot++ % uses_between_searches != 0) return nullptr;
  Slot* slot = find_or_take_slot(arena);
  if (slot != nullptr) {
    this_thread.uses_without_slot = 0;
    cyclescope_thread_writer = &slot->writer;
  } else if (this_thread.uses_without_slot == 1) {
    this_thread.own_writer.nesting = first_nesting(layout::slot_count);
    count_loss(arena, layout::Loss::threads);
  }
  return slot;
}

std::uint32_t take_freed_block(layout::Header& header) {
  // A wild write may have cleared it.
  if (header.takes_freed_blocks.load(std::memory_order_relaxed) == 0) header.takes_freed_blocks.store(1);
  for (std::uint32_t index = 0; index < header.freed_blocks.size(); ++index) {
    std::atomic<std::uint64_t>& word = header.freed_blocks[index];
    for (std::uint64_t bits = word.load(std::memory_order_relaxed); bits != 0;) {
      if (word.compare_exchange_weak(bits, bits & (bits - 1), std::memory_order_acq_rel))
        return layout::first_usual_block + index * 64 + static_cast<std::uint32_t>(__builtin_ctzll(bits));
    }
  }
  return layout::no_block;
}

std::uint32_t take_block(layout::Header& header) {
  if (layout::is_tolerant(header)) {
    if (const std::uint32_t block = take_freed_block(header); block != layout::no_block) return block;
  }
  std::uint32_t head = header.free_head.load(std::memory_order_relaxed);
  while (head != header.free_tail.load(std::memory_order_acquire)) {
    const std::uint32_t block =
        header.free_blocks[head % layout::block_count].load(std::memory_order_relaxed);
    if (header.free_head.compare_exchange_weak(head, head + 1, std::memory_order_acq_rel)) {
      return block % layout::block_count;
    }
  }
  return layout::no_block;
}

}  // namespace

Ring::Ring(Arena& arena) noexcept
    : arena_(arena), gate_(arena.header.gate.load(std::memory_order_acquire)), writer_(&scratch_) {
  Slot* slot = slot_of_this_thread(arena, gate_);
  if (slot == nullptr) {
    writer_ = &this_thread.own_writer;
    return;
  }
  // The gate may have shut since the caller looked. The record is written all the same, since the recorder
  // may still read the ring one last time.
  if (gate_ == 0) gate_ = slot->generation.load(std::memory_order_relaxed);
  if (gate_ == 0 || slot->writer.state == CYCLESCOPE_WRITER_BUSY_) return;
  slot_ = slot;
  writer_ = &slot->writer;
  __atomic_store_n(&writer_->state, CYCLESCOPE_WRITER_BUSY_, __ATOMIC_RELAXED);
  std::atomic_signal_fence(std::memory_order_seq_cst);
  if (slot->generation.load(std::memory_order_relaxed) != gate_) {
    break_nesting();
    slot->unopened_calls = slot->refused_tag = 0;
    slot->folded_from.store(0, std::memory_order_relaxed);
    slot->first_block.store(layout::no_block, std::memory_order_relaxed);
    slot->generation.store(gate_, std::memory_order_release);
  }
}

Ring::~Ring() {
  if (slot_ != nullptr) {
    const bool inline_code_may_write =
        !refused_ && arena_.header.clock == detail::Clock::cycles &&
        slot_->first_block.load(std::memory_order_relaxed) != layout::no_block &&
        slot_->folded_from.load(std::memory_order_relaxed) == 0 && slot_->refused_tag == 0;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    __atomic_store_n(&writer_->state, inline_code_may_write ? gate_ : layout::writer_slow, __ATOMIC_RELAXED);
  }
  if (refused_) close_gate_if_abandoned(arena_);
}

std::uint64_t* Ring::room_for(std::uint32_t words) noexcept {
  const bool has_block = slot_->first_block.load(std::memory_order_relaxed) != layout::no_block;
  const std::uint32_t position = writer_->position % layout::pool_words;
  if (has_block && position % layout::block_words + words < layout::block_words)
    return &arena_.pool[position];

  const std::uint32_t block = take_block(arena_.header);
  if (block == layout::no_block) return nullptr;
  const std::uint32_t start = block * layout::block_words;
  if (has_block) {
    arena_.pool[position] = layout::extended(layout::Type::link, block, 0);
  } else {
    // No call of this thread is being timed yet, so this is the moment for any page faults.
    constexpr std::uint32_t page_words = 4096 / sizeof(std::uint64_t);
    for (std::uint32_t word = 0; word < layout::block_words; word += page_words)
      __atomic_store_n(&arena_.pool[start + word], 0, __ATOMIC_RELAXED);
  }
  __atomic_store_n(&writer_->position, start, __ATOMIC_RELEASE);
  if (!has_block) slot_->first_block.store(block, std::memory_order_release);
  return &arena_.pool[start];
}

std::uint64_t* Ring::reserve(std::uint32_t words) noexcept {
  constexpr std::uint32_t gap_words = 2;
  refused_ = true;
  if (slot_ == nullptr) return nullptr;
  const std::uint64_t folded_from = slot_->folded_from.load(std::memory_order_relaxed);
  const std::uint32_t refused_tag = slot_->refused_tag;
  std::uint64_t* room = room_for((folded_from == 0 ? 0 : gap_words) + (refused_tag == 0 ? 0 : 1) + words);
  if (room == nullptr) return nullptr;
  refused_ = false;
  if (folded_from != 0) {
    *room++ = layout::extended(layout::Type::gap, 0, 1);
    *room++ = folded_from;
    publish(gap_words);
    slot_->folded_from.store(0, std::memory_order_release);
  }
  if (refused_tag != 0) {
    *room++ = layout::extended(layout::Type::refused_tag, refused_tag, 0);
    publish(1);
    slot_->refused_tag = 0;
  }
  return room;
}

void Ring::publish(std::uint32_t words) noexcept {
  __atomic_store_n(&writer_->position, writer_->position + words, __ATOMIC_RELEASE);
}

bool Ring::write(layout::Type type, std::uint32_t name,
                 std::initializer_list<std::uint64_t> payload) noexcept {
  const auto words = static_cast<std::uint32_t>(payload.size());
  std::uint64_t* room = reserve(1 + words);
  if (room == nullptr) return false;
  room[0] = layout::extended(type, name, words);
  std::copy(payload.begin(), payload.end(), room + 1);
  publish(1 + words);
  return true;
}

bool Ring::owns(std::uint64_t nesting) const noexcept {
  return nesting >> nesting_slot_shift == writer_->nesting >> nesting_slot_shift;
}

void Ring::break_nesting() noexcept {
  const std::uint64_t breaks = (writer_->nesting + (1ULL << nesting_depth_bits)) & nesting_breaks_mask;
  writer_->nesting = writer_->nesting >> nesting_slot_shift << nesting_slot_shift | breaks;
}

void Ring::note_unopened_begin() noexcept {
  if (slot_ != nullptr) ++slot_->unopened_calls;
}

void Ring::note_unopened_end() noexcept {
  if (slot_ != nullptr && slot_->unopened_calls > 0) --slot_->unopened_calls;
}

// A begin that does not fit breaks the nesting, so any call that has begun since the latest break did fit.
bool Ring::innermost_is_known() const noexcept {
  return slot_ != nullptr &&
         (slot_->unopened_calls == 0 || writer_->nesting % (1U << nesting_depth_bits) != 0);
}

void Ring::note_refused_tag(std::uint32_t key) noexcept {
  if (slot_ != nullptr)
    slot_->refused_tag = slot_->refused_tag == 0 || slot_->refused_tag == key ? key : layout::overflow_name;
}

void Ring::note_folded(std::uint64_t start) noexcept {
  if (slot_ == nullptr) return;
  const std::uint64_t earlier = slot_->folded_from.load(std::memory_order_relaxed);
  if (earlier == 0 || start < earlier) slot_->folded_from.store(start, std::memory_order_release);
}

void forget_thread() noexcept {
  cyclescope_thread_writer = &no_writer;
  this_thread = {};
}

}  // namespace cyclescope::probe

__thread cyclescope_writer* cyclescope_thread_writer = &cyclescope::probe::no_writer;
