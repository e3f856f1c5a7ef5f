// SPDX-License-Identifier: MIT
//
// The calling thread's ring: a chain of blocks from the arena's pool.
#pragma once

#include "layout.hpp"

#include <initializer_list>

namespace cyclescope::probe {

// The bits of a nesting number from this one up tell the thread on which a call began.
inline constexpr unsigned nesting_slot_shift = 50;

// Holds the calling thread's writer while it lives. Nothing here waits: a write either fits or is refused.
class Ring {
 public:
  explicit Ring(layout::Arena& arena) noexcept;
  ~Ring();
  Ring(const Ring&) = delete;
  Ring& operator=(const Ring&) = delete;

  // Returns room for a record, or null. The recorder sees the record after `publish`.
  std::uint64_t* reserve(std::uint32_t words) noexcept;
  void publish(std::uint32_t words) noexcept;

  // Writes an extended record. Returns false if there is no room.
  bool write(layout::Type type, std::uint32_t name, std::initializer_list<std::uint64_t> payload) noexcept;

  cyclescope_writer& writer() noexcept { return *writer_; }

  // Whether the call with this nesting number began on this thread.
  [[nodiscard]] bool owns(std::uint64_t nesting) const noexcept;

  // Makes every call that is open now end with a record that describes it in full, since the recorder's
  // picture of this thread's stack can no longer be relied on.
  void break_nesting() noexcept;

  // These keep count of the open calls whose begins did not fit in the ring, which the recorder does not know
  // of.
  void note_unopened_begin() noexcept;
  void note_unopened_end() noexcept;
  // Whether the recorder has been told of the innermost open call, if there is one.
  [[nodiscard]] bool innermost_is_known() const noexcept;
  // Tells the recorder, as soon as there is room, that an earlier value of this key may not be the last.
  void note_refused_tag(std::uint32_t key) noexcept;

  // Tells the recorder, as soon as there is room, that a call whose begin it has seen was folded.
  void note_folded(std::uint64_t start) noexcept;

 private:
  std::uint64_t* room_for(std::uint32_t words) noexcept;

  layout::Arena& arena_;
  std::uint32_t gate_;
  layout::Slot* slot_ = nullptr;  // null if the thread has none, or a signal handler interrupted its write
  cyclescope_writer* writer_;
  cyclescope_writer scratch_{};
  bool refused_ = false;
};

// In the child of a fork, leaves the parent's slot to the parent.
void forget_thread() noexcept;

}  // namespace cyclescope::probe
