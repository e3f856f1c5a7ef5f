#include "metrics/families.hpp"

#include "base/text.hpp"
#include "query/call_reference.hpp"

#include <cmath>

namespace cs::metrics {
namespace {

using Type = TextWriter::Type;

// OpenMetrics allows 128 characters in an exemplar's labels, and a reference takes up to 37.
constexpr std::size_t longest_exemplar_file_bytes = 80;

const std::vector<std::string>& bound_labels() {
  static const std::vector<std::string> labels = [] {
    std::vector<std::string> all;
    for (std::size_t place = 0; place < bound_count; ++place)
      all.push_back(fmt::format(",le=\"{}\"", to_seconds(bound_ns(place))));
    all.emplace_back(",le=\"+Inf\"");
    return all;
  }();
  return labels;
}

class Families {
 public:
  Families(std::span<const LabelledReading> sessions, Format format) : sessions_(sessions), out_(format) {}

  std::string write() {
    write_sessions();
    write_timed(NameKind::scope, "scope", "calls");
    out_.begin_family("scope_folded_calls", Type::counter,
                      "Calls that a full ring reduced to totals. They are not in the histogram.");
    for_each_timed(NameKind::scope, [&](const std::string& labels, const Reading&,
                                        const TimedReading& timed) { out_.add(labels, timed.folded); });
    write_timed(NameKind::pool, "turn", "turns");
    write_counters();
    write_losses();
    return out_.finish();
  }

 private:
  template <typename Visit>
  void for_each_reading(Visit visit) const {
    for (const auto& [session, reading] : sessions_) {
      if (reading) visit(label("session", session), *reading);
    }
  }

  template <typename Visit>
  void for_each_timed(NameKind kind, Visit visit) const {
    for_each_reading([&](const std::string& session, const Reading& reading) {
      for (const TimedReading& timed : reading.timed) {
        if (timed.name.kind == kind)
          visit(label(kind == NameKind::scope ? "scope" : "pool", timed.name.text) + ',' + session, reading,
                timed);
      }
    });
  }

  template <typename Figure>
  void add_counters(CounterKind kind, Figure figure) {
    for_each_reading([&](const std::string& session, const Reading& reading) {
      for (const CounterReading& one : reading.counters) {
        if (one.counter.kind != kind || !(one.*figure)) continue;
        const auto value = static_cast<double>(*(one.*figure));
        const std::string unit = one.counter.unit.empty() ? "" : ',' + label("unit", one.counter.unit);
        if (std::isfinite(value))
          out_.add(fmt::format("{},{}{}", label("name", one.counter.name), session, unit), value);
      }
    });
  }

  void write_sessions() {
    out_.begin_family("session_readable", Type::gauge, "1 if the session could be read, and 0 if not.");
    for (const auto& [session, reading] : sessions_) out_.add(label("session", session), reading ? 1 : 0);
    out_.begin_family("session_live", Type::gauge, "1 while the session is being recorded, and 0 after.");
    for_each_reading([&](const std::string& session, const Reading& reading) {
      out_.add(session, reading.progress.state == store::SessionState::recording ? 1 : 0);
    });
    out_.begin_family("session_duration_seconds", Type::gauge, "How long the session is.");
    for_each_reading([&](const std::string& session, const Reading& reading) {
      out_.add(session, to_seconds(reading.progress.end_ns));
    });
  }

  void add_exemplar(const Reading& reading, const Outlier& call) {
    std::string labels = label("call", query::reference_to(call));
    if (to_valid_utf8(reading.file_name).size() <= longest_exemplar_file_bytes)
      labels += ',' + label("file", reading.file_name);
    out_.add_exemplar(labels, to_seconds(call.duration_ns));
  }

  void add_histogram(const std::string& labels, const Reading& reading, const TimedReading& timed) {
    std::array<const Outlier*, bound_count + 1> exemplars{};
    for (const std::optional<Outlier>* call : {&timed.recent_worst, &timed.durations.worst}) {
      if (*call) exemplars[place_of(Histogram::bin_of(static_cast<double>((*call)->duration_ns)))] = &**call;
    }
    std::int64_t count = 0;
    std::string bounded = labels;
    for (std::size_t place = 0; place <= bound_count; ++place) {
      count += timed.durations.counts[place];
      out_.add(bounded.replace(labels.size(), std::string::npos, bound_labels()[place]), count, "_bucket");
      if (exemplars[place] != nullptr) add_exemplar(reading, *exemplars[place]);
    }
    out_.add(labels, count, "_count");
    out_.add(labels, to_seconds(timed.durations.total_ns), "_sum");
  }

  // The calls that were examined stand for the whole tail. If none was, no cause is known.
  void add_causes(const std::string& labels, query::Tail tail) {
    if (tail.examined == 0) tail.examined = tail.by_cause.at(index_of(query::Cause::unknown)) = 1;
    for (std::size_t cause = 0; cause < query::cause_names.size(); ++cause) {
      out_.add(labels + ',' + label("cause", query::cause_names.at(cause)),
               static_cast<double>(tail.by_cause.at(cause)) * static_cast<double>(tail.calls) /
                   static_cast<double>(tail.examined));
    }
  }

  void write_timed(NameKind kind, std::string_view prefix, std::string_view things) {
    out_.begin_family(fmt::format("{}_duration_seconds", prefix), Type::histogram,
                      fmt::format("How long the {} took.", things));
    for_each_timed(kind, std::bind_front(&Families::add_histogram, this));
    out_.begin_family(
        fmt::format("{}_tail", prefix), Type::gauge,
        fmt::format("How many of the last minute's {} above p99 had this cause. It is an estimate unless all "
                    "were examined.",
                    things));
    for_each_timed(kind, [&](const std::string& labels, const Reading&, const TimedReading& timed) {
      if (timed.recent_tail) add_causes(labels, *timed.recent_tail);
    });
    out_.begin_family(fmt::format("{}_tail_examined", prefix), Type::gauge,
                      fmt::format("How many of the last minute's {} above p99 were examined.", things));
    for_each_timed(kind, [&](const std::string& labels, const Reading&, const TimedReading& timed) {
      if (timed.recent_tail) out_.add(labels, timed.recent_tail->examined);
    });
  }

  void write_counters() {
    out_.begin_family("counter", Type::counter, "What a counter has counted.");
    add_counters(CounterKind::count, &CounterReading::value);
    out_.begin_family(
        "coverage_ratio", Type::gauge,
        "The share of the time in which a counter really counted. Below 1, its total is an estimate.");
    add_counters(CounterKind::count, &CounterReading::coverage);
    out_.begin_family("gauge", Type::gauge, "The latest sample of a gauge or a plotted value.");
    add_counters(CounterKind::gauge, &CounterReading::value);
  }

  void write_losses() {
    out_.begin_family("losses", Type::counter, "What the recording did not keep.");
    for_each_reading([&](const std::string& session, const Reading& reading) {
      for (const Loss& loss : reading.losses) out_.add(label("kind", loss.kind) + ',' + session, loss.count);
    });
    out_.begin_family("left_out_names", Type::gauge,
                      "Names that have no series, to keep the number of series bounded.");
    for_each_reading([&](const std::string& session, const Reading& reading) {
      const LeftOut& left_out = reading.left_out;
      for (const auto& [kind, count] :
           {std::pair{"scope", left_out.scopes}, std::pair{"pool", left_out.pools},
            std::pair{"counter", left_out.counters}, std::pair{"loss", left_out.kinds_of_loss}})
        out_.add(label("kind", kind) + ',' + session, count);
    });
    out_.begin_family("left_out_calls", Type::counter, "The calls of the scopes that have no series.");
    for_each_reading([&](const std::string& session, const Reading& reading) {
      out_.add(session, reading.left_out.calls);
    });
  }

  std::span<const LabelledReading> sessions_;
  TextWriter out_;
};

}  // namespace

std::string write_families(std::span<const LabelledReading> sessions, Format format) {
  return Families(sessions, format).write();
}

}  // namespace cs::metrics
