// SPDX-License-Identifier: MIT
//
// The probe's scopes, spans and events, for interfaces in which the program keeps no state for us.
#pragma once

#include "label.hpp"

namespace cyclescope::annotations {

// Each thread has one stack of ranges, and the ranges of one domain nest. `push` and `pop` return how many of
// the domain's ranges are around this one, and `pop` gives -1 if none is open. `key` is for `tag_range`, or
// 0.
int push(const void* domain, std::string_view text, std::uint64_t key = 0) noexcept;
// For a range that cannot be timed, but will be popped.
int push_untimed(const void* domain) noexcept;
int pop(const void* domain) noexcept;

// A range that may end on any thread. Its key is more than 1, and no other open range has it.
void start(std::uint64_t key, std::string_view text) noexcept;
void finish(std::uint64_t key) noexcept;

// Tags the open range that has this key, or with the key 0 this thread's innermost, if that is of this
// domain.
void tag_range(const void* domain, std::uint64_t key, const Tag& tag) noexcept;

// An event, whose type is the text's name.
void mark(std::string_view text, std::string_view more = {}) noexcept;

void count_lost_tag() noexcept;

}  // namespace cyclescope::annotations
