// What our exports add to Trace Event JSON. Viewers ignore these, and our importer reads them back.
#pragma once

#include <string_view>

namespace cs::trace_extension {

// The category of events whose members have our own meanings.
inline constexpr std::string_view category = "cyclescope";

// The category of turns and waits. They look like spans, but are no scope's calls.
inline constexpr std::string_view watched_category = "cyclescope-watched";

// What the member 'kind' says of an event in `category`.
inline constexpr std::string_view gauge = "gauge";  // with a 'dur', and yet no count
inline constexpr std::string_view gap = "gap";      // only shows a viewer where a counter has no value
inline constexpr std::string_view recursive = "recursive";  // a span's call inside another of its scope

// The names of two kinds of metadata event.
inline constexpr std::string_view folded_calls = "cyclescope_folded_calls";
inline constexpr std::string_view axis = "cyclescope_axis";

}  // namespace cs::trace_extension
