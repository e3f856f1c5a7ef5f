// What the dashboard shows of a session, as plain values that a worker hands over.
#pragma once

#include "formula/budget.hpp"
#include "query/call_lanes.hpp"
#include "query/causes.hpp"
#include "query/digest.hpp"
#include "query/listings.hpp"
#include "query/tables.hpp"

#include <set>

namespace cs::ui {

// The one scope, event type, stall or counter that every view follows.
struct Subject {
  enum class Kind : std::uint8_t { scope, event_type, stall, counter };  // the first three are as in NameKind

  Kind kind = Kind::scope;
  std::uint32_t id = 0;
  std::string name;

  static Subject of(const Name& name) { return {static_cast<Kind>(name.kind), index_of(name.id), name.text}; }
  static Subject of(const Counter& counter) { return {Kind::counter, index_of(counter.id), counter.name}; }
  [[nodiscard]] store::Series series() const;
  bool operator==(const Subject&) const = default;
};

// These can be long, and seldom change, so outlines share them.
struct Definitions {
  std::int64_t version = -1;
  std::vector<Name> names;
  std::vector<Thread> threads;
  std::set<CounterId> with_instances;
};

struct Outline {
  query::Digest digest;
  std::shared_ptr<const Definitions> definitions = std::make_shared<Definitions>();
  std::vector<Counter> counters;  // those that are listed, and the formulas
  std::vector<Bookmark> bookmarks;
  std::vector<formula::Budget> budgets;
  std::vector<TimeRange> pauses;
  std::vector<TimeRange> thinned;
  std::vector<OpenCalls> hanging;
  bool whole_machine = false;
  bool launched = false;  // its command could be run again

  [[nodiscard]] std::optional<Subject> find(Subject::Kind kind, std::string_view name) const;
  [[nodiscard]] bool has(NameKind kind) const;
  // For an id that this outline does not know yet, or any more, these give an empty one.
  [[nodiscard]] const Counter& counter(CounterId id) const;
  [[nodiscard]] const Name& name(NameId id) const;
  [[nodiscard]] const Thread& thread(ThreadId id) const;
  // The counter's place among those that can be plotted, which gives it its colour.
  [[nodiscard]] std::size_t rank_of(CounterId id) const;
  // The budgets that can be drawn on the subject's plots.
  [[nodiscard]] std::vector<formula::Budget> budgets_of(const Subject& subject) const;
};

struct TimelineRequest {
  query::View view;
  std::optional<Subject> timed;  // anything but a counter
  std::set<CounterId> counters;
  std::set<CounterId> by_instance{};
};

struct InstanceTrack {
  static constexpr std::size_t most = 64;
  std::string label;
  query::Track<query::ValuePoint> track;
};

struct TimelineData {
  TimeRange range{0, 0};
  query::Track<query::DurationPoint> durations;
  query::Track<query::DurationPoint> percentiles;  // with columns wide enough for a p99 to mean something
  std::map<CounterId, query::Track<query::ValuePoint>> values;
  std::map<CounterId, std::vector<InstanceTrack>> instances;  // those with samples in view
  query::Track<query::EventPoint> events;
  bool coarse = false;
};

struct TableRequest {
  std::string name;
  std::string filter{};  // for the events
  query::ThreadFilter threads{};
  query::PageWanted page{};  // for the events and the calls
};

struct TableData : query::ListingPage {
  query::Notices notices;
};

// It takes its own snapshots. `timed` is whose calls are listed.
TableData read_table(store::Session& session, const TableRequest& request, TimeRange range,
                     const std::optional<Subject>& timed);

// These need a snapshot.
Outline read_outline(store::Session& session, const std::shared_ptr<const Definitions>& known);
TimelineData read_timeline(store::Session& session, query::Timelines& timelines,
                           const TimelineRequest& request);
// With `latest`, a gauge gives its last value in place of its mean.
std::map<CounterId, query::ValuePoint> read_counters(store::Session& session, TimeRange range, bool latest);
std::optional<Subject> first_subject(store::Session& session);

}  // namespace cs::ui
