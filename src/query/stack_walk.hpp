// Goes through the stack samples and waits that a ProfileQuestion is about.
#pragma once

#include "query/profile.hpp"

namespace cs::query {

// Each gets the part of the record's time that counts, which is more than 0.
struct StackVisitor {
  std::function<void(const StackSample&, Nanos)> sample;  // if it is empty, no samples are read
  std::function<void(const Wait&, Nanos)> wait;
};

// Returns a profile with all but its entries. Equal stacks are the same object within one walk.
Profile walk_stacks(Session& session, const ProfileQuestion& question, const StackVisitor& visitor);

// A sample taken after the range says nothing about it, unless it is of time in the kernel.
Nanos time_within(const StackSample& sample, TimeRange range);
// The time blocked. A wait's time awake is taken to be spread evenly.
Nanos time_within(const Wait& wait, TimeRange range);

bool is_in_kernel(const Stack& stack);

// Adds up times that a damaged session may have made too large to add.
inline void add_time(Nanos& sum_ns, Nanos more_ns) { sum_ns = std::min(sum_ns + more_ns, end_of_time); }

// Whether the recorder looked for stacks and waits at all.
bool was_watched(Session& session);
// Why the session has none of these, or nothing if it may have some.
std::string why_no_samples(Session& session);
std::string why_no_waits(Session& session);

// What to do about the symbols that these stacks lack, for the modules that hold a twentieth of their time.
Notices symbol_hints(Session& session, std::span<const std::pair<const Stack*, Nanos>> stacks);

}  // namespace cs::query
