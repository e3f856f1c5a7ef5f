// A line of perf stat -x: [TIME] [INSTANCE [CPUS]] VALUE [UNIT] EVENT [CGROUP] [NOISE%] [RUN TIME, SHARE] ...
// perf quotes nothing, so an event's name, or a number with a decimal comma, may be spread over several
// fields.
#include "base/text.hpp"
#include "base/units.hpp"
#include "import/csv_fields.hpp"
#include "import/numbers.hpp"
#include "import/perf/perf_reading.hpp"

#include <algorithm>

namespace cs::importing {
namespace {

using Fields = std::span<const std::string>;

constexpr std::size_t longest_line = 4096;

class Row {
 public:
  Row(std::string_view line, std::string_view separator) : separator_(separator) {
    if (!split_fields(trim(line), separator, fields_)) fields_.clear();
  }

  // `short_layout` is that of a perf before 4.1, which has no run times.
  std::optional<PerfReading> read(bool short_layout) {
    short_layout_ = short_layout;
    if (fields_.size() < 2) return std::nullopt;
    const std::string& first = fields_.front();
    const std::size_t point = first.find_first_of(".,");
    if (const std::optional<Nanos> time_ns = parse_seconds(first); time_ns && point != std::string::npos) {
      decimal_separator_ = first[point];
      if (std::optional<PerfReading> reading = read_instance(Fields(fields_).subspan(1))) {
        reading->time_ns = time_ns;
        return reading;
      }
    }
    if (timestamp_length(first) > 0) return std::nullopt;
    decimal_separator_.reset();
    return read_instance(Fields(fields_).subspan(first == "summary" ? 1 : 0));
  }

 private:
  std::optional<PerfReading> read_instance(Fields fields) {
    const PerfInstance kind = instance_kind(fields.front());
    std::optional<PerfReading> reading;
    if (kind == PerfInstance::group && fields.size() > 2 && is_all_digits(fields[1]))
      reading = read_count(fields.subspan(2));
    if (!reading) reading = read_count(fields.subspan(kind == PerfInstance::none ? 0 : 1));
    if (reading && kind != PerfInstance::none) reading->instance = fields.front();
    return reading ? reading : read_split_thread(fields);
  }

  // A thread's name may have the separator in it. It then runs up to the field that ends in its id.
  std::optional<PerfReading> read_split_thread(Fields fields) {
    if (short_layout_) return std::nullopt;
    std::string thread = fields.front();
    for (fields = fields.subspan(1); !fields.empty() && thread.size() < longest_instance;) {
      (thread += separator_) += fields.front();
      fields = fields.subspan(1);
      if (instance_kind(thread) != PerfInstance::single) continue;
      if (std::optional<PerfReading> reading = read_count(fields)) {
        reading->instance = thread;
        return reading;
      }
    }
    return std::nullopt;
  }

  // Takes one field, or two if a decimal comma has split a number between them.
  std::string take_number(Fields& fields) const {
    std::string text = fields.front();
    fields = fields.subspan(1);
    if (fields.empty()) return text;
    std::string_view next = fields.front();
    if (next.ends_with('%')) next.remove_suffix(1);
    const bool fraction = separator_ == "," && is_all_digits(text) && is_all_digits(next) &&
                          (next.size() == 2 || next.size() == 6);
    if (!fraction && text != "<not") return text;
    text += std::string(separator_) + fields.front();
    fields = fields.subspan(1);
    return text;
  }

  // Reads the fields that follow the event's name. Returns false if they are not those.
  bool read_tail(Fields fields, PerfReading& reading) {
    if (Fields rest = fields; !rest.empty() && take_number(rest).ends_with('%')) {
      reading.averaged = true;
      fields = rest;
    }
    if (short_layout_) return fields.empty();
    if (fields.size() < 2 || fields[0].empty() || !is_digit(fields[0].front()) || !is_number(fields[0]))
      return false;
    // A run time is in whole nanoseconds. This is a share, which a damaged run time has pushed into its
    // place.
    if (const std::size_t point = fields[0].find_first_of(".,"); point <= 3 && fields[0].size() == point + 3)
      return false;
    reading.running_ns = parse_number(fields[0]);
    fields = fields.subspan(1);
    const std::string share = fields.front() == "100" ? "100" : take_number(fields);
    const std::optional<double> coverage = parse_percent(share);
    reading.coverage = coverage.value_or(1);
    if (const std::size_t point = share.find_first_of(".,"); coverage && point != std::string::npos)
      decimal_separator_ = share[point];
    return coverage.has_value();
  }

  static bool is_number(const std::string& text) {
    PerfReading ignored;
    return set_value(ignored, text, "");
  }

  std::optional<PerfReading> read_count(Fields fields) {
    if (fields.size() < 2) return std::nullopt;
    const std::string value = take_number(fields);
    std::string unit;
    if (fields.size() > 1 && (!short_layout_ || fields[0].empty() || is_familiar_unit(fields[0]))) {
      unit = fields.front();
      fields = fields.subspan(1);
    }
    if (fields.empty() || !could_be_event(fields.front()) || (!unit.empty() && is_digit(unit.front())))
      return std::nullopt;

    PerfReading reading{.event = fields.front()};
    const bool separator_is_in_names = separator_.size() == 1 && separator_.find_first_of(":-_.=/") == 0;
    bool has_cgroup = false;
    for (fields = fields.subspan(1); !read_tail(fields, reading); fields = fields.subspan(1)) {
      if (fields.empty() || has_cgroup) return std::nullopt;
      reading.averaged = false;
      if (separator_is_in_names || std::count(reading.event.begin(), reading.event.end(), '/') % 2 == 1) {
        (reading.event += separator_) += fields.front();
      } else {
        has_cgroup = true;
        if (!fields.front().empty()) reading.event += " " + fields.front();
      }
    }
    // A program's own rows of numbers must not pass for counts.
    const bool convincing = is_familiar_event(reading.event) || timestamp_length(fields_.front()) > 0 ||
                            (!short_layout_ && (decimal_separator_ || unit.empty()));
    return convincing && set_value(reading, value, unit, decimal_separator_) ? std::optional(reading)
                                                                             : std::nullopt;
  }

  std::string_view separator_;
  std::vector<std::string> fields_;
  bool short_layout_ = false;
  std::optional<char> decimal_separator_;
};

// A separator is whatever follows a number or a missing value. An empty unit doubles it.
std::vector<std::string> possible_separators(std::string_view line) {
  std::vector<std::string> all{",", ";", "\t"};
  const auto is_in_field = [](char byte) {
    return std::isalnum(static_cast<unsigned char>(byte)) != 0 || byte == '<';
  };
  constexpr std::size_t most = 12;
  for (std::size_t i = 1; i < line.size() && all.size() < most; ++i) {
    if ((!is_digit(line[i - 1]) && line[i - 1] != '>') || is_in_field(line[i])) continue;
    const std::string run(line.begin() + i, std::find_if(line.begin() + i, line.end(), is_in_field));
    for (const std::string& text : {run.substr(0, run.size() / 2), run}) {
      if (!text.empty() && text != "." && (text == " " || !trim(text).empty()) &&
          std::find(all.begin(), all.end(), text) == all.end())
        all.push_back(text);
    }
  }
  return all;
}

}  // namespace

std::optional<PerfReading> PerfCsvParser::parse(std::string_view line) {
  if (line.size() > longest_line) return std::nullopt;
  const auto read = [&](const std::string& separator, bool short_layout) {
    std::optional<PerfReading> reading = Row(line, separator).read(short_layout);
    if (reading) {
      separator_ = separator;
      has_run_times_ = !short_layout;
    }
    return reading;
  };
  if (!separator_.empty()) {
    if (std::optional<PerfReading> reading = read(separator_, false)) return reading;
  }
  const std::vector<std::string> separators = possible_separators(trim(line));
  for (const bool short_layout : {false, true}) {
    for (const std::string& separator : separators) {
      // A short line with spaces is in the text layout. In a file that has run times, a short line is
      // damaged.
      if (short_layout && (has_run_times_ || separator == " ")) continue;
      if (std::optional<PerfReading> reading = read(separator, short_layout)) return reading;
    }
  }
  return std::nullopt;
}

bool PerfCsvParser::is_metric(std::string_view line) const {
  return !separator_.empty() && separator_ != " " &&
         line.find(separator_ + separator_ + separator_) < trim(line).find_last_not_of(separator_);
}

}  // namespace cs::importing
