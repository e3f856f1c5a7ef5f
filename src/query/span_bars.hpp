// Lays out the bars of spans and of their stretches, which may overlap as they like.
#pragma once

#include "model/courses.hpp"
#include "query/call_lanes.hpp"

#include <span>

namespace cs::query {

// So many colours are for names. Higher numbers are other shades of them.
inline constexpr std::uint32_t plain_colours = 8;

// No two bars of a row overlap. Those that are too narrow to tell apart, or that find no room in `most_rows`,
// are merged.
std::vector<std::vector<CallBar>> stack_bars(std::vector<CallBar> bars, std::size_t most_rows,
                                             double column_ns);

// Gives a span and its stretches one colour, which no bar beside, above or below them has.
void colour_spans(std::span<ThreadLane> lanes);

// For the courses that have room for some. The lanes have their colours.
std::vector<SpanArrow> span_arrows(std::span<const ThreadLane> lanes, std::span<const Course> courses,
                                   const std::function<std::optional<std::size_t>(ThreadId)>& lane_of);

}  // namespace cs::query
