// Tells perf stat's lines from the others in a file.
#include "import/perf/perf_import.hpp"

#include "base/text.hpp"
#include "import/csv_fields.hpp"
#include "import/numbers.hpp"
#include "import/perf/perf_series.hpp"
#include "store/schema.hpp"

#include <set>

namespace cs::importing {
namespace {

constexpr Skip foreign_line{"other-lines",
                            "lines that are not counts, such as a title or the program's output"};
constexpr Skip other_unit{"other-units", "counts in another unit than their event first had"};
constexpr Skip damaged_line{"damaged-lines",
                            "lines that start as perf's counts do, and then do not read as one"};

constexpr auto absent = std::string_view::npos;

// Where a count starts in a line that the program left unfinished, or 0.
std::size_t find_timestamp(std::string_view line) {
  for (std::size_t space = line.find(' '); space != absent; space = line.find(' ', space + 1)) {
    if (timestamp_length(line.substr(space + 1)) > 0) return space + 1;
  }
  return 0;
}

// A log of a terminal has perf's colours in it.
std::string without_escapes(std::string_view line) {
  std::string plain;
  for (std::size_t start = 0; (start = line.find("\033[")) != absent;) {
    plain += line.substr(0, start);
    line.remove_prefix(std::min(line.find_first_not_of("0123456789;?", start + 2), line.size() - 1) + 1);
  }
  return plain += line;
}

// Since 6.5, perf shows some metrics under the name of their group, in place of the events that they come
// from.
bool names_metric_group(std::string_view line) {
  if (has(line, R"("counter-value")")) return false;
  for (const std::string_view group : {"TopdownL", "PipelineL"}) {
    const std::size_t start = line.find(group);
    const std::string_view level = start == absent ? "" : line.substr(start + group.size(), 2);
    if (!level.empty() && is_digit(level[0]) && (level.size() == 1 || level[1] != '_')) return true;
  }
  return has(line, R"("metricgroup")");
}

// perf's advice after a report in which an event was not counted.
bool is_watchdog_advice(std::string_view line) {
  return line.starts_with("Some events weren't counted") || line.ends_with("/proc/sys/kernel/nmi_watchdog") ||
         line == "perf stat ...";
}

class PerfImport {
 public:
  PerfImport(Input& input, ImportedSession& session) : input_(input), session_(session), series_(session) {}

  bool run() {
    while (const std::optional<Line> line = input_.next_line()) {
      const std::string text = without_escapes(line->text);
      if (!is_blank_row(text) && !read_framing(trim(text))) read_other({text, line->number, line->ended});
    }
    if (commands_.size() == 1) session_.builder().set_info(store::info_key::command, *commands_.begin());
    return series_.finish();
  }

 private:
  // Reads a line that perf prints around its counts, such as a title. Returns false for any other line.
  bool read_framing(std::string_view line) {
    const std::string lower = lower_case(line);
    constexpr std::string_view title = "performance counter stats for ";
    if (const std::size_t start = lower.find(title); start != absent) {
      series_.begin_report();
      series_.set_of_machine(lower.find("'system wide'") != absent || lower.find("'cpu(s) ") != absent);
      in_report_ = true;
      const std::size_t open = line.find('\'', start);
      const std::size_t close = line.rfind('\'');
      if (open == start + title.size() && close > open && commands_.size() < 2)
        commands_.emplace(line.substr(open + 1, close - open - 1));
      return true;
    }
    if (lower.starts_with("# started on") || lower.starts_with("\"# started on")) {
      series_.begin_run();
      in_report_ = false;
      return true;
    }
    if (names_metric_group(line)) {
      in_metric_group_ = true;
      return true;
    }
    return read_seconds(lower) || is_watchdog_advice(line) || read_remark(line);
  }

  bool read_seconds(std::string_view line) {
    const std::optional<Nanos> time_ns = parse_seconds(line.substr(0, line.find_first_of(" \t")));
    const PerfReading* last = series_.last();
    if (!time_ns || last == nullptr || last->time_ns) return false;
    if (line.find("seconds time elapsed") != absent) {
      series_.set_elapsed(*time_ns);
      in_report_ = false;
      return true;
    }
    const bool user = line.ends_with("seconds user");
    if (!user && !line.ends_with("seconds sys")) return false;
    const char* event = user ? "user_time" : "system_time";
    if (!units_.contains(event)) series_.add({.event = event, .unit = "ns", .value = *time_ns});
    return true;
  }

  // Reads a header, a row of --table, or a metric on a line of its own, which may end in the coverage of the
  // count above it. Returns false for any other line.
  bool read_remark(std::string_view line) {
    if (in_report_ && line.ends_with('#') && line.find(") #") != absent) return true;
    const std::size_t hash = line.find('#');
    if (hash == absent) return false;
    std::string_view before = trim(line.substr(0, hash));
    before = trim(before.substr(timestamp_length(before)));
    const std::string_view word = before.substr(0, before.find(' '));
    const std::string_view rest = trim(before.substr(word.size()));
    if (!before.empty() &&
        (instance_kind(word) == PerfInstance::none || !(rest.empty() || is_all_digits(rest))))
      return false;
    // A thread's name may have a '#' in it.
    if (const std::optional<PerfReading> reading = parse(line); reading && has(reading->instance, "#"))
      return false;
    const std::optional<double> coverage = in_metric_group_ ? std::nullopt : coverage_in_text(line);
    if (PerfReading* last = series_.last(); last != nullptr && coverage && last->coverage == 1)
      last->coverage = *coverage;
    return true;
  }

  std::optional<PerfReading> parse(std::string_view line) {
    if (line.find(R"("counter-value")") != absent) return parse_perf_json(line);
    std::optional<PerfReading> reading;
    if (!in_report_ && (reading = csv_.parse(line))) return reading;
    reading = parse_perf_text(line);
    // Outside a report, "10 files copied" has the shape of a count.
    const bool convincing = reading && (in_report_ || reading->time_ns ||
                                        (is_familiar_event(reading->event) && line.find("  ") != absent));
    return convincing ? reading : std::nullopt;
  }

  void read_other(const Line& line) {
    const std::string_view text = trim(line.text);
    std::optional<PerfReading> reading = parse(line.text);
    if (const std::size_t start = reading ? 0 : find_timestamp(text); start > 0) {
      if ((reading = parse(text.substr(start)))) session_.skip(foreign_line, line.number);
    }
    if (reading && !reading->unread_value.empty()) {
      input_.fail(
          line.number,
          fmt::format("the count '{}' is in a number format that cannot be imported; run perf with LC_ALL=C",
                      reading->unread_value));
    }
    if (reading && (line.ended || !reading->time_ns || !series_.is_stranger(*reading))) {
      if (reading->value && units_.try_emplace(reading->event, reading->unit).first->second != reading->unit)
        return session_.skip(other_unit, line.number);
      in_metric_group_ = false;
      reading->line = line.number;
      return series_.add(std::move(*reading));
    }
    const bool has_value = text.find(R"("counter-value")") != absent;
    if (!has_value && (text.find(R"("metric-)") != absent || csv_.is_metric(line.text))) return;
    const bool starts_as_count = has_value || timestamp_length(text) > 0 ||
                                 text.starts_with(R"({"interval")") || (in_report_ && is_digit(text.front()));
    const bool stops_short = !line.ended && !series_.empty() && (starts_as_count || is_digit(text.front()));
    if (const std::optional<Nanos> time_ns = parse_seconds(text.substr(0, timestamp_length(text))))
      series_.add_damaged(*time_ns);
    session_.skip(stops_short ? cut_off_end : starts_as_count ? damaged_line : foreign_line, line.number);
  }

  Input& input_;
  ImportedSession& session_;
  PerfSeries series_;
  PerfCsvParser csv_;
  bool in_report_ = false;
  bool in_metric_group_ = false;  // whose metrics, and their coverage, are not those of the last count
  std::set<std::string> commands_;
  std::map<std::string, std::string> units_;  // of the events so far
};

// The counted program's own output may come first, and be of any length, so the start of a file says nothing.
bool may_be_perf(std::string_view /*start*/) { return true; }

bool import_perf_stat(Input& input, ImportedSession& session) { return PerfImport(input, session).run(); }

}  // namespace

Importer perf_importer() {
  return {"perf stat",
          may_be_perf,
          import_perf_stat,
          {{"\u066B", "its numbers have the Arabic decimal separator, so run perf with LC_ALL=C"},
           {"counter-value", "perf's JSON has to have one object on each line"},
           {"Performance counter stats", "the report has no counts, as with --metric-only"}}};
}

}  // namespace cs::importing
