#include "import/trace/trace_pairs.hpp"

#include "import/call_nester.hpp"

namespace cs::importing {
namespace {

constexpr Skip orphan_end{"orphan-ends", "ends of calls whose begins are not in the trace"};
constexpr Skip unended{"unended-calls",
                       "begins that have no end; they are listed as unfinished, and not counted"};
constexpr Skip unended_args{"unended-args",
                            "the 'args' of begins that have no end, since only a finished call has tags"};

}  // namespace

// A boundary with no time is taken to follow the one before it on its thread.
void TracePairs::add(Boundary boundary) {
  if (index_of(boundary.thread) >= previous_ns_.size())
    previous_ns_.resize(index_of(boundary.thread) + 1, -latest_timestamp_ns);
  Nanos& previous_ns = previous_ns_[index_of(boundary.thread)];
  constexpr Nanos longest_step_back_ns = 3600 * second;
  if (!boundary.lost && !boundary.async && boundary.time_ns == 0 && previous_ns > longest_step_back_ns) {
    session_.skip(wild_time, boundary.line);
    boundary.lost = true;
  }
  if (boundary.lost) boundary.time_ns = previous_ns;
  previous_ns = boundary.time_ns;
  boundaries_.add(boundary);
}

void TracePairs::emit(const Boundary& begin, std::optional<Nanos> duration_ns, TagsPlace tags) {
  const Nesting nesting = !begin.async      ? Nesting::nests
                          : begin.recursive ? Nesting::recursive
                                            : Nesting::unnested;
  sorter_.add(
      {begin.name, begin.thread, begin.time_ns, duration_ns, nesting, begin.rank, tags, begin.inner_ns},
      begin.line);
}

// The async calls of one id nest. The begins after `begin`, up to `last`, are the ones that are open below
// it.
void TracePairs::nest_span(const Stack::reverse_iterator& begin, const Stack::reverse_iterator& last,
                           Nanos duration_ns) {
  bool has_parent = false;
  for (auto outer = std::next(begin); outer != last; ++outer) {
    if (outer->thread != begin->thread || outer->lost) continue;
    if (!std::exchange(has_parent, true))
      outer->inner_ns = std::min(outer->inner_ns + duration_ns, longest_import_ns);
    begin->recursive |= outer->name == begin->name;
  }
}

bool TracePairs::close(const Boundary& end, Match how) {
  const auto found = open_.find(end.stack);
  if (found == open_.end()) return false;
  Stack& stack = found->second;
  constexpr std::ptrdiff_t deepest_search = 256;
  const auto last = stack.rbegin() + std::min(std::ssize(stack), deepest_search);
  const auto fits = [&](const Boundary& begin) {
    if (how == Match::innermost) return begin.time_ns < end.time_ns || begin.rank < end.rank;
    return end.name_hash == 0 || begin.name_hash == end.name_hash;
  };
  // Threads often use the same async id, each for its own calls.
  auto begin = std::find_if(stack.rbegin(), last,
                            [&](const Boundary& other) { return other.thread == end.thread && fits(other); });
  if (begin == last) begin = std::find_if(stack.rbegin(), last, fits);
  if (begin == last) return false;
  // clang writes each begin next to its end, and the inner pair first. That tells apart begins of one time.
  for (auto other = std::next(begin); other != last && other->time_ns == begin->time_ns; ++other) {
    if (other->rank + 1 == end.rank && other->thread == end.thread && fits(*other))
      std::iter_swap(begin, other);
  }
  if (!begin->lost && !end.lost) {
    if (const Nanos duration_ns = end.time_ns - begin->time_ns; duration_ns > longest_import_ns) {
      session_.skip(wild_time, begin->line);
    } else {
      if (end.async) nest_span(begin, last, duration_ns);
      emit(*begin, duration_ns, sorter_.tags().merge(begin->tags, end.tags));
    }
  }
  stack.erase(std::prev(begin.base()));
  --open_count_;
  if (stack.empty() && end.async) open_.erase(found);
  return true;
}

// The format lets an 'E' have any name, so one that matches no begin by name ends the innermost call.
void TracePairs::settle_waiting_ends() {
  for (const Boundary& end : waiting_ends_) {
    const bool closed =
        close(end, Match::by_name) || (!end.async && !expects_orphans_ && close(end, Match::innermost));
    if (!closed && !end.lost) session_.skip(orphan_end, end.line);
  }
  waiting_ends_.clear();
}

double TracePairs::match() {
  constexpr double share = 0.1;
  std::size_t done = 0;
  boundaries_.drain([&](const Boundary& boundary) {
    if (++done % (1U << 16U) == 0) {
      session_.report_progress(ImportedSession::reading_share +
                               share * static_cast<double>(done) / static_cast<double>(boundaries_.size()));
    }
    if (!waiting_ends_.empty() && waiting_ends_.front().time_ns != boundary.time_ns) settle_waiting_ends();
    if (boundary.begins) {
      open_[boundary.stack].push_back(boundary);
      ++open_count_;
    } else if (!close(boundary, Match::by_name)) {
      waiting_ends_.push_back(boundary);
    }
    if (open_count_ + waiting_ends_.size() > CallNester::max_open_calls)
      throw Error("more than {} calls are open at one time, which is the limit", CallNester::max_open_calls);
  });
  settle_waiting_ends();
  for (const auto& [key, stack] : std::exchange(open_, {})) {
    for (const Boundary& begin : stack) {
      if (begin.lost) continue;
      emit(begin, std::nullopt, TagsPlace::none);
      session_.skip(unended, begin.line);
      if (begin.tags != TagsPlace::none) session_.skip(unended_args, begin.line);
    }
  }
  return ImportedSession::reading_share + (done == 0 ? 0 : share);
}

}  // namespace cs::importing
