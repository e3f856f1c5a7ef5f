// What the dashboard shows of a session, as plain values that a worker hands over.
#pragma once

#include "model/table.hpp"
#include "query/digest.hpp"
#include "query/timeline.hpp"

#include <set>

namespace cs::ui {

// The one scope, event type or counter that every view follows.
struct Subject {
  enum class Kind : std::uint8_t { scope, event_type, counter };

  Kind kind = Kind::scope;
  std::uint32_t id = 0;
  std::string name;

  [[nodiscard]] store::Series series() const;
  bool operator==(const Subject&) const = default;
};

struct Outline {
  query::Digest digest;
  std::shared_ptr<const std::vector<Name>> names = std::make_shared<std::vector<Name>>();
  std::vector<Counter> counters;

  [[nodiscard]] std::optional<Subject> find(Subject::Kind kind, std::string_view name) const;
  [[nodiscard]] bool has(NameKind kind) const;
};

struct TimelineRequest {
  query::View view;
  std::optional<Subject> timed;  // a scope or an event type
  std::set<CounterId> counters;
};

struct TimelineData {
  query::Track<query::DurationPoint> durations;
  query::Track<query::DurationPoint> percentiles;  // with columns wide enough for a p99 to mean something
  std::map<CounterId, query::Track<query::ValuePoint>> values;
  query::Track<query::EventPoint> events;
  bool coarse = false;
};

struct Distribution {
  std::optional<Subject> subject;
  Histogram histogram;
  std::string unit;
  std::int64_t folded = 0;
  bool estimated = false;
  std::optional<double> p50;
  std::optional<double> p99;
  std::optional<double> p999;
  std::optional<double> worst;
  Table worst_rows;  // the 'worst' table, or a counter's highest samples in the same shape
  std::string why_empty;
};

// These need a snapshot.
Outline read_outline(store::Session& session, const Outline& previous);
TimelineData read_timeline(query::Timelines& timelines, const TimelineRequest& request);
Distribution read_distribution(store::Session& session, const Subject& subject, TimeRange range);
std::map<CounterId, query::ValuePoint> read_counters(store::Session& session, TimeRange range);
std::optional<Subject> first_subject(store::Session& session);

// A distribution as the 'histogram' table, with the columns low and high for a counter.
Table histogram_table(const Distribution& distribution);

}  // namespace cs::ui
