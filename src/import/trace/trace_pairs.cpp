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

void TracePairs::emit(const Boundary& begin, std::optional<Nanos> duration_ns, TagsPlace tags) {
  sorter_.add({begin.name, begin.thread, begin.time_ns, duration_ns,
               begin.async ? Nesting::unnested : Nesting::nests, begin.rank, tags});
}

bool TracePairs::close(const Boundary& end, Match how) {
  const auto found = open_.find(end.stack);
  if (found == open_.end()) return false;
  std::vector<Boundary>& stack = found->second;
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
  if (end.time_ns - begin->time_ns > longest_import_ns)
    throw Error("a call lasts more than 9 years, which is the limit; the trace may mix two clocks");
  emit(*begin, end.time_ns - begin->time_ns, sorter_.tags().merge(begin->tags, end.tags));
  stack.erase(std::prev(begin.base()));
  --open_count_;
  if (stack.empty() && end.async) open_.erase(found);
  return true;
}

// The format lets an 'E' have any name, so one that matches no begin by name ends the innermost call.
void TracePairs::settle_waiting_ends() {
  for (const Boundary& end : waiting_ends_) {
    if (!close(end, Match::by_name) && (end.async || !close(end, Match::innermost)))
      session_.skip(orphan_end);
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
      emit(begin, std::nullopt, TagsPlace::none);
      session_.skip(unended);
      if (begin.tags != TagsPlace::none) session_.skip(unended_args);
    }
  }
  return ImportedSession::reading_share + (done == 0 ? 0 : share);
}

}  // namespace cs::importing
