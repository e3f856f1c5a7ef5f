// What a session contains, without its figures: names, threads, counters, bookmarks, budgets and gaps.
#pragma once

#include "formula/budget.hpp"
#include "query/digest.hpp"
#include "query/subject.hpp"
#include "query/waits.hpp"

#include <set>

namespace cs::query {

// Names and threads can be many and seldom change, so successive outlines share them.
struct Definitions {
  std::int64_t version = -1;
  std::vector<Name> names;
  std::vector<Thread> threads;
  std::set<CounterId> with_instances;
};

// Which of a session's time has stacks.
enum class Sampling : std::uint8_t { none, late, always };

struct Outline {
  Digest digest;
  std::shared_ptr<const Definitions> definitions = std::make_shared<Definitions>();
  std::vector<Counter> counters;  // those that are listed, and the formulas
  std::vector<Bookmark> bookmarks;
  std::vector<formula::Budget> budgets;
  std::vector<TimeRange> pauses;
  std::vector<TimeRange> thinned;
  std::vector<OpenCalls> hanging;
  std::vector<Deadlock> deadlocks;
  std::map<NameId, std::vector<std::string>> tag_keys;  // of each scope that has tags
  Sampling sampling = Sampling::none;
  bool whole_machine = false;
  bool launched = false;  // the recorder started the command, so it can be run again

  [[nodiscard]] std::optional<Subject> find(Subject::Kind kind, std::string_view name) const;
  [[nodiscard]] bool has(NameKind kind) const;
  // An id that is newer than this outline, or that has been removed, gives an empty counter, name or thread.
  [[nodiscard]] const Counter& counter(CounterId id) const;
  [[nodiscard]] const Name& name(NameId id) const;
  [[nodiscard]] const Thread& thread(ThreadId id) const;
  // Empty unless the subject is a scope whose calls have tags.
  [[nodiscard]] std::span<const std::string> tag_keys_of(const Subject& subject) const;
  // The counter's place among those that can be plotted, which gives it its colour.
  [[nodiscard]] std::size_t rank_of(CounterId id) const;
  // The budgets that can be drawn on the subject's plots.
  [[nodiscard]] std::vector<formula::Budget> budgets_of(const Subject& subject) const;
};

// The outline reuses `known` if the session has defined nothing new since that was read.
Outline read_outline(Session& session, const std::shared_ptr<const Definitions>& known);

}  // namespace cs::query
