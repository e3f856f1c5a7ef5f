// What our exports add to Trace Event JSON. Viewers ignore these, and our importer reads them back.
#pragma once

#include <string_view>

namespace cs::trace_extension {

// The category of events whose members have our own meanings.
inline constexpr std::string_view category = "cyclescope";

// The category of turns and waits. They look like spans, but are no scope's calls.
inline constexpr std::string_view watched_category = "cyclescope-watched";

// The names of two kinds of metadata event.
inline constexpr std::string_view folded_calls = "cyclescope_folded_calls";
inline constexpr std::string_view axis = "cyclescope_axis";

}  // namespace cs::trace_extension
