// SPDX-License-Identifier: MIT
#include "ranges.hpp"

#include "../core/process.hpp"
#include "../core/ring.hpp"

#include <algorithm>

namespace cyclescope::annotations {
namespace {

// Ranges that nest

struct Nested {
  cyclescope_scope scope;
  const void* domain;
  std::uint64_t key;
  int level;
};

struct Stack {
  Nested* ranges;
  std::uint32_t size;
  std::uint32_t capacity;
  std::uint64_t beyond;  // open ranges that there was no room for, which stay unfinished
};
thread_local Stack this_stack{};

pthread_key_t cleaner;
bool has_cleaner = false;

// A later destructor of the thread may still pop a range, which is then left unfinished.
__attribute__((constructor)) void make_cleaner() {
  has_cleaner = pthread_key_create(&cleaner, [](void* ranges) {
                  this_stack = {};
                  std::free(ranges);
                }) == 0;
}

// A program that never pops must not run out of memory for it.
bool make_room(Stack& stack) {
  constexpr std::uint32_t deepest = 16384;
  if (stack.size < stack.capacity) return true;
  if (stack.capacity >= deepest) return false;
  const probe::KeepErrno keep_errno;
  const std::uint32_t capacity = std::max(2 * stack.capacity, 32U);
  void* ranges = std::realloc(stack.ranges, capacity * sizeof(Nested));
  if (ranges == nullptr) return false;
  if (has_cleaner) pthread_setspecific(cleaner, ranges);
  stack = {static_cast<Nested*>(ranges), stack.size, capacity, 0};
  return true;
}

Nested* innermost_of(const Stack& stack, const void* domain) {
  for (std::uint32_t place = stack.size; place-- > 0;) {
    if (stack.ranges[place].domain == domain) return &stack.ranges[place];
  }
  return nullptr;
}

Nested* add_range(const void* domain, std::uint64_t key) {
  Stack& stack = this_stack;
  if (stack.beyond > 0 || !make_room(stack)) {
    ++stack.beyond;
    return nullptr;
  }
  const Nested* around = innermost_of(stack, domain);
  return &(stack.ranges[stack.size++] = {{}, domain, key, around == nullptr ? 0 : around->level + 1});
}

// A scope of another kind, such as Python's or the other plug-in's, may be open inside it.
bool is_innermost_scope(const Nested& range) {
  layout::Arena* arena = probe::recording_arena();
  return arena != nullptr && range.scope.nesting != 0 &&
         probe::Ring(*arena).writer().nesting == range.scope.nesting;
}

void tag_innermost(const Tag& tag) {
  cyclescope_tag_slowly(nullptr, tag.key.data(), tag.key.size(), tag.value.kind, tag.value.bits,
                        tag.value.text);
}

// Ranges that do not

constexpr std::uint64_t free_key = 0;
constexpr std::uint64_t busy_key = 1;

struct Started {
  std::atomic<std::uint64_t> key;
  cyclescope_span span;
};
std::array<Started, 1U << 16U> started;

// Takes a slot that has `wanted`, among those that `key` may be in.
Started* take_slot(std::uint64_t key, std::uint64_t wanted) {
  constexpr std::uint64_t places = 128;
  const std::uint64_t first = key * 0x9e3779b97f4a7c15 >> 48U;
  for (std::uint64_t place = first; key > busy_key && place < first + places; ++place) {
    Started& slot = started[place % started.size()];
    std::uint64_t found = slot.key.load(std::memory_order_relaxed);
    if (found == wanted && slot.key.compare_exchange_strong(found, busy_key, std::memory_order_acquire))
      return &slot;
  }
  return nullptr;
}

}  // namespace

int push(const void* domain, std::string_view text, std::uint64_t key) noexcept {
  Nested* range = add_range(domain, key);
  const int level = range != nullptr ? range->level : static_cast<int>(this_stack.size);
  if (!cyclescope_is_recording()) return level;
  Label label(text);
  cyclescope_site site{"", "", 0, 0};
  label.settle(&site.id);
  if (site.id == 0) return level;
  const cyclescope_scope scope = cyclescope_begin(&site);
  if (range != nullptr) range->scope = scope;
  for (Tag tag{}; label.next(tag);) tag_innermost(tag);
  return level;
}

int push_untimed(const void* domain) noexcept {
  const Nested* range = add_range(domain, 0);
  return range != nullptr ? range->level : static_cast<int>(this_stack.size);
}

int pop(const void* domain) noexcept {
  Stack& stack = this_stack;
  if (stack.beyond > 0) {
    --stack.beyond;
    return static_cast<int>(stack.size);
  }
  Nested* range = innermost_of(stack, domain);
  if (range == nullptr) return -1;
  cyclescope_end(&range->scope);
  const int level = range->level;
  std::copy(range + 1, stack.ranges + stack.size--, range);
  return level;
}

// A range that finds no slot stays unfinished.
void start(std::uint64_t key, std::string_view text) noexcept {
  if (!cyclescope_is_recording()) return;
  Label label(text);
  Started* slot = take_slot(key, free_key);
  cyclescope_span span{};
  cyclescope_span_begin(&span, detail::tag_text(label.settle(nullptr)));
  if (slot == nullptr) return;
  for (Tag tag{}; label.next(tag);) cyclescope_span_tag(&span, detail::tag_text(tag.key), tag.value);
  slot->span = span;
  slot->key.store(key, std::memory_order_release);
}

void finish(std::uint64_t key) noexcept {
  if (Started* slot = take_slot(key, key)) {
    CYCLESCOPE_SPAN_END(slot->span);
    slot->key.store(free_key, std::memory_order_release);
  }
}

void tag_range(const void* domain, std::uint64_t key, const Tag& tag) noexcept {
  if (!cyclescope_is_recording()) return;
  const Stack& stack = this_stack;
  const Nested* top = stack.size > 0 && stack.beyond == 0 ? &stack.ranges[stack.size - 1] : nullptr;
  if (top != nullptr && top->domain == domain && (key == 0 || key == top->key) && is_innermost_scope(*top)) {
    tag_innermost(tag);
  } else if (Started* slot = take_slot(key, key)) {
    cyclescope_span_tag(&slot->span, detail::tag_text(tag.key), tag.value);
    slot->key.store(key, std::memory_order_release);
  } else if (key != 0 || innermost_of(stack, domain) != nullptr) {
    count_lost_tag();
  }
}

void mark(std::string_view text, std::string_view more) noexcept {
  if (!cyclescope_is_recording()) return;
  const auto size = [](std::string_view part) {
    return static_cast<int>(std::min(part.size(), 2 * detail::BoundedText::limit));
  };
  cyclescope_event(Label(text).settle(nullptr).data(), "%.*s%s%.*s", size(text),
                   text.empty() ? "" : text.data(), more.empty() ? "" : ": ", size(more),
                   more.empty() ? "" : more.data());
}

void count_lost_tag() noexcept {
  if (layout::Arena* arena = probe::recording_arena()) probe::count_loss(*arena, layout::Loss::tags);
}

}  // namespace cyclescope::annotations
