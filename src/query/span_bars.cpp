#include "query/span_bars.hpp"

#include <set>

namespace cs::query {
namespace {

using BarRow = std::vector<CallBar>;
// A span's end, duration, thread and name. A merged bar is taken for a span of its own.
using SpanKey = std::tuple<Nanos, Nanos, ThreadId, std::optional<NameId>>;

SpanKey span_key(const WorstCall& span) {
  return {span.outlier.end_ns, span.outlier.duration_ns, span.outlier.thread, span.name};
}

SpanKey span_key(const CallBar& bar) {
  return bar.stretch_of ? span_key(*bar.stretch_of)
                        : SpanKey{bar.during.to, bar.during.length(), bar.thread, bar.name};
}

void merge_into(CallBar& last, const CallBar& bar) {
  last = {{last.during.from, std::max(last.during.to, bar.during.to)},
          last.name == bar.name ? last.name : std::nullopt,
          bar.thread,
          last.calls + bar.calls};
}

bool is_row_of_spans(const ThreadLane& lane, std::size_t row) {
  return row < lane.stretch_rows || row + lane.span_rows >= lane.rows.size();
}

// Calls `visit(upper, lower)` for each two bars that touch.
template <typename Visit>
void for_each_stacked(const BarRow& upper, const BarRow& lower, Visit visit) {
  for (auto above = upper.begin(), below = lower.begin(); above != upper.end() && below != lower.end();) {
    if (above->during.from <= below->during.to && below->during.from <= above->during.to)
      visit(*above, *below);
    above->during.to < below->during.to ? ++above : ++below;
  }
}

struct Neighbourhood {
  std::vector<const Neighbourhood*> spans;
  std::uint32_t scope_colours = 0;  // a bit for each
  std::optional<std::uint32_t> colour;
};

// The search starts from a colour that depends only on the span, so that it mostly keeps it as the view
// moves.
std::uint32_t free_colour(const SpanKey& key, const Neighbourhood& around) {
  std::set<std::uint32_t> taken;
  for (const Neighbourhood* other : around.spans) {
    if (other->colour) taken.insert(*other->colour);
  }
  constexpr std::uint64_t mixer = 0x9e3779b97f4a7c15;
  const auto first = static_cast<std::uint32_t>(static_cast<std::uint64_t>(std::get<0>(key)) * mixer >> 40U);
  for (std::uint32_t tried = 0;; ++tried) {
    const std::uint32_t colour = tried < plain_colours ? (first + tried) % plain_colours : tried;
    if (!taken.contains(colour) && (colour >= plain_colours || (around.scope_colours >> colour & 1U) == 0))
      return colour;
  }
}

}  // namespace

std::vector<BarRow> stack_bars(BarRow bars, std::size_t most_rows, double column_ns) {
  // Of two that start together, the longer lies above.
  std::ranges::stable_sort(bars, {},
                           [](const CallBar& bar) { return std::pair(bar.during.from, -bar.during.to); });
  const auto is_small = [column_ns](const CallBar& bar) {
    return !bar.open && (bar.calls > 1 || static_cast<double>(bar.during.length()) < 3 * column_ns);
  };
  std::vector<BarRow> rows;
  for (const CallBar& bar : bars) {
    const auto joins = [&](const BarRow& row) {
      return is_small(bar) && is_small(row.back()) &&
             static_cast<double>(bar.during.from - row.back().during.to) < column_ns;
    };
    const auto row = std::ranges::find_if(
        rows, [&](const BarRow& other) { return other.back().during.to <= bar.during.from || joins(other); });
    if (row != rows.end()) {
      joins(*row) ? merge_into(row->back(), bar) : row->push_back(bar);
    } else if (rows.size() < most_rows) {
      rows.push_back({bar});
    } else {
      merge_into(rows.back().back(), bar);
    }
  }
  return rows;
}

void colour_spans(std::span<ThreadLane> lanes) {
  std::map<SpanKey, Neighbourhood> spans;
  const auto join = [&](const CallBar& a, const CallBar& b) {
    Neighbourhood& one = spans[span_key(a)];
    Neighbourhood& other = spans[span_key(b)];
    one.spans.push_back(&other);
    other.spans.push_back(&one);
  };
  const auto avoid = [&](const CallBar& span, const CallBar& call) {
    if (call.name) spans[span_key(span)].scope_colours |= 1U << index_of(*call.name) % plain_colours;
  };
  for (const ThreadLane& lane : lanes) {
    for (std::size_t row = 0; row < lane.rows.size(); ++row) {
      const BarRow& bars = lane.rows[row];
      const bool is_of_spans = is_row_of_spans(lane, row);
      for (std::size_t place = 0; is_of_spans && place < bars.size(); ++place)
        join(bars[place], bars[place == 0 ? 0 : place - 1]);
      const bool is_below_spans = row > 0 && is_row_of_spans(lane, row - 1);
      if (row == 0 || (!is_of_spans && !is_below_spans)) continue;
      for_each_stacked(lane.rows[row - 1], bars, [&](const CallBar& above, const CallBar& below) {
        !is_of_spans ? avoid(above, below) : !is_below_spans ? avoid(below, above) : join(above, below);
      });
    }
  }
  for (auto& [key, around] : spans) around.colour = free_colour(key, around);
  for (ThreadLane& lane : lanes) {
    for (std::size_t row = 0; row < lane.rows.size(); ++row) {
      if (!is_row_of_spans(lane, row)) continue;
      for (CallBar& bar : lane.rows[row]) bar.colour = spans.at(span_key(bar)).colour;
    }
  }
}

std::vector<SpanArrow> span_arrows(std::span<const ThreadLane> lanes, std::span<const Course> courses,
                                   const std::function<std::optional<std::size_t>(ThreadId)>& lane_of) {
  std::map<SpanKey, std::uint32_t> colours;
  std::map<std::tuple<SpanKey, std::size_t, Nanos>, std::size_t> rows;  // by a stretch's span, lane and start
  for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
    for (std::size_t row = 0; row < lanes[lane].rows.size(); ++row) {
      if (!is_row_of_spans(lanes[lane], row)) continue;
      for (const CallBar& bar : lanes[lane].rows[row]) {
        colours[span_key(bar)] = bar.colour.value_or(0);
        if (bar.stretch_of) rows[{span_key(bar), lane, bar.during.from}] = row;
      }
    }
  }
  std::vector<SpanArrow> arrows;
  for (const Course& course : courses) {
    const WorstCall span{course.name, course.call};
    const auto colour = colours.find(span_key(span));
    if (colour == colours.end()) continue;
    std::optional<SpanArrow::End> from;
    if (const auto lane = course.first_thread ? lane_of(*course.first_thread) : std::nullopt;
        lane && !course.stretches.empty() && course.first_thread != course.stretches.front().thread)
      from = {*lane, std::nullopt, course.during().from};
    for (const Stretch& stretch : course.stretches) {
      const std::optional<std::size_t> lane = lane_of(stretch.thread);
      if (!lane) {
        from.reset();
        continue;
      }
      // One that is out of view, or was merged, has no bar of its own.
      const auto found = rows.find({colour->first, *lane, stretch.during.from});
      const std::size_t row = found != rows.end() ? found->second : 0;
      if (from) {
        from->time_ns = std::min(from->time_ns, stretch.during.from);
        arrows.push_back({span, colour->second, *from, {*lane, row, stretch.during.from}});
      }
      from = {*lane, row, stretch.during.to};
    }
  }
  return arrows;
}

}  // namespace cs::query
