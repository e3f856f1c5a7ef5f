// SPDX-License-Identifier: MIT
//
// The shared memory between probes and a recorder. docs/architecture.md describes the protocol.
//
// Any process can scribble on it, so both sides bound every index that they read from it.
#pragma once

#include "perf_event.hpp"

#include <cyclescope/detail/common.hpp>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

namespace cyclescope::layout {

inline constexpr std::uint64_t magic = 0x45504f4353435943;  // "CYCSCOPE"
// Programs link the probe statically, so later releases only add to this layout: new types of record, and new
// fields in what was padding.
inline constexpr std::uint32_t version = 1;
inline constexpr const char* memfd_name = "cyclescope-arena";

// "PID:FD:INODE" of a recorder's arena, which launched programs and their children inherit.
inline constexpr const char* locator_variable = "CYCLESCOPE_ARENA";

inline constexpr std::uint32_t pool_words = CYCLESCOPE_POOL_WORDS_;
inline constexpr std::uint32_t block_words = CYCLESCOPE_BLOCK_WORDS_;
inline constexpr std::uint32_t block_count = pool_words / block_words;
// The blocks from this one on are used first, and again as soon as they have been read. The others are a
// reserve, which takes no memory until the recorder falls behind.
inline constexpr std::uint32_t first_usual_block = block_count - 512;
inline constexpr std::uint32_t slot_count = 4096;
inline constexpr std::uint32_t name_count = 1U << CYCLESCOPE_NAME_BITS_;
inline constexpr std::uint32_t name_text_bytes = 16U << 20U;
// The most names that may be tag keys. Keys that a program makes up as it goes must leave room for its
// scopes.
inline constexpr std::uint32_t tag_key_count = 4096;
inline constexpr std::size_t max_page_bytes = 65536;
// An arena is mapped at a multiple of this, so that the kernel can map its huge pages whole.
inline constexpr std::size_t huge_page_bytes = 2U << 20U;

// Name 0 means "not looked up yet". Name 1 stands for every name that the table has no room for.
inline constexpr std::uint32_t overflow_name = 1;
inline constexpr std::uint32_t first_name = 2;

// Records

// The two low bits of a record's first word. A begin or an end is that word alone: the low 45 bits of the
// clock, 17 bits of name, and the kind.
enum class Kind : std::uint8_t {
  begin = CYCLESCOPE_RECORD_BEGIN_,
  end = CYCLESCOPE_RECORD_END_,
  extended = CYCLESCOPE_RECORD_EXTENDED_
};

// The types of extended record, each with the words that follow its first word. The first word says how many
// follow, so a recorder can skip and count a type that it does not know.
enum class Type : std::uint8_t {
  link,           // none; the name field is the block in which the ring goes on
  gap,            // start: calls that began at or after it, and are still open, were folded
  exit,           // start, end, self: a call that may not be innermost, or may be another thread's
  unopened_exit,  // start, end, self: a call of this thread whose begin did not fit
  span_begin,     // start
  span_end,       // start, end
  event,          // time, size in bytes, text
  value,          // time, the bits of a double
  counts,         // plan, and a packed count for each of its entries: of the call that has just ended
  // In `tag` and `span_tag`, the name field is the tag's key. A value is the bits of a number, or a size in
  // bytes and then text.
  tag,              // value: for this thread's innermost open call
  span_tag,         // start, serial and how many tags the span had before, value
  tagged_span_end,  // start, end, serial and how many tags it has
  refused_tag,  // none: a tag with this key did not fit, or with several keys if the name is `overflow_name`
  enter,        // the span's start, time: this thread begins to work for the span
  leave,        // the span's start, time
};

inline constexpr unsigned time_shift = 64 - CYCLESCOPE_TIME_BITS_;

constexpr Kind kind_of(std::uint64_t word) { return static_cast<Kind>(word & 3U); }
constexpr std::uint32_t name_of(std::uint64_t word) { return (word >> 2U) % name_count; }
constexpr Type type_of(std::uint64_t word) { return static_cast<Type>(word >> 24U); }
constexpr std::uint32_t payload_words_of(std::uint64_t word) {
  return static_cast<std::uint32_t>(word >> 32U);
}

// The kind of a tag's value, which is CYCLESCOPE_TAG_SIGNED_ or one of the constants after it.
constexpr std::uint32_t tag_kind_of(std::uint64_t word) { return (word >> CYCLESCOPE_TAG_KIND_SHIFT_) % 16; }

// A span's serial, and a count of its tags.
struct SpanTags {
  std::uint32_t serial = 0;
  std::uint32_t count = 0;

  static constexpr SpanTags in(std::uint64_t word) {
    return {static_cast<std::uint32_t>(word >> 32U), static_cast<std::uint32_t>(word)};
  }
  [[nodiscard]] constexpr std::uint64_t word() const { return std::uint64_t{serial} << 32U | count; }
};

constexpr std::uint64_t extended(Type type, std::uint32_t name, std::uint32_t payload_words) {
  return std::uint64_t{payload_words} << 32U | std::uint64_t{static_cast<std::uint8_t>(type)} << 24U |
         std::uint64_t{name % name_count} << 2U | static_cast<std::uint8_t>(Kind::extended);
}

// Tables

// What counted scopes count.
inline constexpr std::uint32_t max_counted = CYCLESCOPE_MAX_COUNTED_;
struct CountingPlan {
  struct Entry {
    perf::Event event;
    perf::Usage usage;  // counted in place of the event, unless it is `none`
  };
  std::uint32_t size;
  std::array<Entry, max_counted> entries;
};

enum class Loss : std::uint8_t { events, values, names, threads, clock_steps, counts, unmapped, tags, kinds };

struct Header {
  std::atomic<std::uint32_t> gate;  // 0, or a number that is new for each recording
  std::uint32_t version;
  std::uint64_t magic;
  std::uint64_t started;  // ticks; a call that began earlier belongs to no recording
  detail::Clock clock;
  std::atomic<std::uint32_t> plan;      // 0, or a number that is new for each plan; it picks one of `plans`
  std::atomic<std::uint32_t> recorder;  // 0, or a robust futex that a recorder holds, even during a pause
  std::atomic<std::int32_t> faulted_in_pid;  // a process whose pages the recorder has already faulted in
  // Equals the gate if the recorder skips records of types that it does not know. The first release's
  // recorder takes them for garbage, so a probe writes none of the later types for it.
  std::atomic<std::uint32_t> tolerant_gate;
  // Set by a probe that looks in `freed_blocks`, which the first release's does not.
  std::atomic<std::uint32_t> takes_freed_blocks;
  // Set if the recorder counts a group of hardware events, which might never fit beside registers that are
  // kept.
  std::atomic<std::uint32_t> shares_registers;

  // A queue of free blocks: the recorder adds at the tail, and probes take from the head.
  alignas(64) std::atomic<std::uint32_t> free_head;
  alignas(64) std::atomic<std::uint32_t> free_tail;
  std::array<std::atomic<std::uint32_t>, block_count> free_blocks;

  alignas(64) std::atomic<std::uint32_t> slots_used;  // no slot from here on has ever been taken
  std::atomic<std::uint32_t> names_used;
  std::atomic<std::uint32_t> name_text_used;
  std::atomic<std::uint32_t> tag_keys_used;
  std::atomic<std::uint32_t> tagged_spans;  // gives each span that has tags its serial
  alignas(64) std::atomic<std::uint32_t> has_folds;
  alignas(64) std::array<std::atomic<std::uint64_t>, static_cast<std::size_t>(Loss::kinds)> losses;
  alignas(64) std::array<CountingPlan, 4> plans;

  // A bit for each usual block that is free, and not in the queue. Probes take the lowest, so a program
  // touches only as many pages as it has unread at one time.
  alignas(64) std::array<std::atomic<std::uint64_t>, (block_count - first_usual_block) / 64> freed_blocks;

  alignas(64) std::atomic<std::uint64_t> lost_stretches;  // records of them that did not fit
};

// What the kernel leaves in a robust futex when the thread that holds it dies.
inline constexpr std::uint32_t futex_owner_died = 0x40000000;

constexpr bool is_recorder(std::uint32_t holder) { return holder != 0 && holder != futex_owner_died; }

inline bool has_recorder(const Header& header) { return is_recorder(header.recorder.load()); }

// Whether the recorder knows what was added to this layout after the first release.
inline bool is_tolerant(const Header& header) {
  return header.tolerant_gate.load(std::memory_order_relaxed) == header.gate.load(std::memory_order_relaxed);
}

inline constexpr std::uint32_t no_block = ~0U;

// A writer's state between writes when the inline code must not be used. No gate has this value, open or
// shut.
inline constexpr std::uint32_t writer_slow = CYCLESCOPE_WRITER_BUSY_ + 1;

// The values of a slot's `taken`, which is 0 while the slot is free. A wild write is unlikely to leave these
// numbers.
inline constexpr std::uint32_t taken_by_thread = 0x7a6b0001;
inline constexpr std::uint32_t taken_by_recorder = 0x7a6b0002;

// One thread's place in the arena. Only that thread writes to it, until it has died.
struct alignas(128) Slot {
  cyclescope_writer writer;
  std::atomic<std::uint64_t> folded_from;  // a gap record that the ring has no room for yet, or 0
  std::atomic<std::uint32_t> generation;   // the gate that the fields above and `first_block` belong to
  std::atomic<std::uint32_t> first_block;
  std::uint32_t unopened_calls;  // open calls whose begins the ring had no room for
  std::uint32_t refused_tag;     // the key for a refused_tag record that the ring has no room for yet, or 0

  alignas(64) std::atomic<std::uint32_t> taken;
  std::atomic<std::int32_t> pid;
  std::atomic<std::int32_t> tid;
  std::array<char, 16> name;
  // The inode of the PID namespace that `pid` and `tid` belong to, or 0 if the probe does not know it.
  std::atomic<std::uint32_t> pid_namespace;

  // A robust mutex that the thread locks and never unlocks. The kernel flags it when the thread dies, however
  // it dies, so the probe needs no destructor, which could run too early or after a dlclose.
  alignas(64) std::array<std::uint32_t, 16> life;
};

// The futex is the mutex's first word in glibc, and its second in musl.
inline bool futex_is(const Slot& slot, std::uint32_t value) {
  const std::uint32_t* words = slot.life.data();
  return __atomic_load_n(words, __ATOMIC_ACQUIRE) == value ||
         __atomic_load_n(words + 1, __ATOMIC_ACQUIRE) == value;
}

inline bool has_died(const Slot& slot) { return futex_is(slot, futex_owner_died); }

inline bool is_held(const Slot& slot) {
  constexpr std::int32_t pid_limit = 1 << 22;
  const std::int32_t tid = slot.tid.load(std::memory_order_acquire);
  return tid > 0 && tid <= pid_limit && futex_is(slot, static_cast<std::uint32_t>(tid));
}

enum class NameKind : std::uint32_t { scope, event, value, tag_key };

// The start of a name's entry in `name_text`. The name follows, and then the file.
struct NameEntry {
  NameKind kind;
  std::uint32_t line;
  std::uint16_t name_bytes;
  std::uint16_t file_bytes;
};

// The calls of one name that no ring had room for, in ticks.
struct Fold {
  std::atomic<std::uint64_t> count;
  std::atomic<std::uint64_t> total;
  std::atomic<std::uint64_t> self;
  std::atomic<std::uint64_t> inverted_min;  // ~min, so that 0 means none
  std::atomic<std::uint64_t> max;
};

struct Arena {
  Header header;
  alignas(max_page_bytes) std::array<std::uint64_t, pool_words> pool;
  std::array<Slot, slot_count> slots;
  std::array<std::atomic<std::uint32_t>, std::size_t{2} * name_count> name_hash;  // open addressing
  std::array<std::atomic<std::uint32_t>, name_count>
      name_entries;  // 1 + the entry's offset, once it is whole
  std::array<Fold, name_count> folds;
  std::array<char, name_text_bytes> name_text;
};

static_assert(offsetof(Arena, header) == 0 && offsetof(Header, gate) == 0);
static_assert(offsetof(Header, version) == 4 && offsetof(Header, magic) == 8, "every version keeps these");
static_assert(offsetof(Header, tolerant_gate) == sizeof(std::uint32_t) * CYCLESCOPE_TOLERANT_GATE_INDEX_);
static_assert(offsetof(Header, losses) == 8512 && offsetof(Header, plans) == 8576, "as in the first release");
static_assert(static_cast<int>(Type::tag) == CYCLESCOPE_RECORD_TAG_);
static_assert(static_cast<int>(Type::enter) == CYCLESCOPE_RECORD_ENTER_ &&
              static_cast<int>(Type::leave) == CYCLESCOPE_RECORD_LEAVE_);
static_assert(offsetof(Arena, pool) == CYCLESCOPE_POOL_OFFSET_);
static_assert(offsetof(Slot, writer) == 0 && sizeof(Slot) == 256 && sizeof(Fold) == 40 &&
              sizeof(NameEntry) == 12);
static_assert(offsetof(Slot, life) == 128, "as in the first release");
static_assert(sizeof(Arena) == 58'261'504, "a changed layout needs a new version");
static_assert(std::atomic<std::uint64_t>::is_always_lock_free);

}  // namespace cyclescope::layout
