#include "import/rocprof/rocprof_rows.hpp"

#include "base/text.hpp"
#include "import/csv_fields.hpp"
#include "import/numbers.hpp"
#include "import/rocprof/spreadsheet_numbers.hpp"

#include <set>

namespace cs::importing {
namespace {

using Role = RocprofColumns::Role;

constexpr Skip other_line{"other-lines", "lines that are not dispatches, such as a title or a row of totals"};

constexpr Skip damaged_row{"damaged-rows",
                           "rows with too few or too many cells, or with text in place of a number"};

bool means_missing(std::string_view text) {
  static const std::set<std::string> words{"",     "-",   "na",   "n/a",  "#n/a", "nan",
                                           "-nan", "inf", "-inf", "null", "none"};
  return (text.empty() || !is_digit(text.front())) && words.contains(lower_case(text));
}

}  // namespace

RocprofRows::RocprofRows(Input& input, ImportedSession& session) : input_(input), session_(session) {
  read_header();
  if (columns_.only_totals) refuse_totals();
  constexpr std::size_t fields_ahead = 50'000;
  while (ahead_.size() * columns_.titles.size() < fields_ahead) {
    std::optional<Row> row = read_row();
    if (!row) break;
    ahead_.push_back(std::move(*row));
  }
  learn_decimal_separator();
  has_mixed_separators_ = times_contradict_the_separator();
}

void RocprofRows::read_header() {
  while (const std::optional<Line> line = input_.next_line()) {
    if (std::optional<RocprofColumns> columns = parse_rocprof_header(line->text)) {
      columns_ = std::move(*columns);
      return;
    }
    if (!is_blank_row(line->text) && !line->text.starts_with("sep=")) session_.skip(other_line, line->number);
  }
  throw Error("'{}' has no header of rocprof's", input_.name());
}

void RocprofRows::refuse_totals() const {
  std::string name = input_.name();
  std::string other = "the CSV file that rocprof wrote beside it, results.csv or NAME_kernel_trace.csv,";
  if (const std::size_t first = name.rfind(".stats.csv"); first != std::string::npos) {
    other = "'" + name.erase(first, std::string_view(".stats").size()) + "'";
  } else if (const std::size_t third = name.rfind("_stats.csv");
             third != std::string::npos && !name.ends_with("domain_stats.csv") &&
             name.find('.', name.rfind('/') + 1) > third) {
    other = "'" + name.replace(third, std::string_view("_stats").size(), "_trace") + "'";
  }
  throw Error("'{}' is a stats file of rocprof's, which has totals but no calls; import {} in its place",
              input_.name(), other);
}

void RocprofRows::learn_decimal_separator() {
  std::vector<std::size_t> numeric;
  for (const RocprofColumns::Other& other : columns_.others) numeric.push_back(other.column);
  for (const Role role : {Role::counter_value, Role::start}) {
    if (const std::optional<std::size_t> column = columns_[role]) numeric.push_back(*column);
  }
  for (const Row& row : ahead_) {
    for (const std::size_t column : numeric) {
      if ((decimal_separator_ = decimal_separator_shown_by(row.fields[column]))) return;
    }
  }
}

// A time is a whole number, so a separator in it can only group thousands.
bool RocprofRows::times_contradict_the_separator() const {
  return std::ranges::any_of(ahead_, [this](const Row& row) {
    const std::optional<char> shown = decimal_separator_shown_by(text(row, Role::start));
    return shown && shown != decimal_separator_;
  });
}

std::optional<RocprofRows::Row> RocprofRows::read_row() {
  const std::size_t width = columns_.titles.size();
  while (const std::optional<Line> line = input_.next_line()) {
    if (is_blank_row(line->text)) continue;
    Row row{{}, line->number};
    const bool closed = split_fields(line->text, columns_.separator, row.fields);
    if (row.fields == columns_.titles) continue;
    const std::size_t written = row.fields.size();
    // Empty cells at the end still have their separators.
    const std::string_view tail =
        line->text.substr(line->text.find_last_not_of(columns_.separator + " \"") + 1);
    const auto cells =
        written + static_cast<std::size_t>(std::count(tail.begin(), tail.end(), columns_.separator[0]));
    row.fields.resize(std::max(width, written));
    const std::string_view dispatch = text(row, Role::dispatch);
    if ((!closed || cells < width) && !line->ended) {
      session_.skip(cut_off_end, row.line);
    } else if (!closed) {
      ++rows_;
      reject(row, "a quote is not closed");
    } else if (parse_rocprof_header(dispatch.empty() || !is_digit(dispatch.front()) ? line->text : "")) {
      input_.fail(row.line, "a second header starts here, with other columns; import each part by itself");
    } else if (written == 1 || (text(row, Role::kernel).empty() && text(row, Role::function).empty()) ||
               (!dispatch.empty() && !is_digit(dispatch.front()))) {
      session_.skip(other_line, row.line);
    } else if (written > width || cells < width) {
      ++rows_;
      reject(row, fmt::format("the row has {} cells, and the header {}", written > width ? written : cells,
                              width));
    } else {
      ++rows_;
      return row;
    }
  }
  return std::nullopt;
}

std::optional<RocprofRows::Row> RocprofRows::next() {
  if (ahead_.empty()) return read_row();
  Row row = std::move(ahead_.front());
  ahead_.pop_front();
  return row;
}

void RocprofRows::reject(const Row& row, std::string_view problem) {
  session_.skip(damaged_row, row.line);
  if (damaged_rows_++ == 0) first_damage_ = {row.line, std::string(problem)};
}

void RocprofRows::check_damage() const {
  if (damaged_rows_ > 0 && 2 * damaged_rows_ >= rows_) input_.fail(first_damage_.first, first_damage_.second);
}

std::string_view RocprofRows::text(const Row& row, Role role) const {
  const std::optional<std::size_t> column = columns_[role];
  return column ? row.fields[*column] : std::string_view();
}

bool RocprofRows::holds_text(const Row& row, std::size_t column) const {
  const std::string& text = row.fields[column];
  return !means_missing(text) && !parse_localised(text, '.') && !parse_localised(text, ',');
}

std::string RocprofRows::describe(const Row& row, std::size_t column, std::string_view problem) const {
  return fmt::format("{} is '{}', {}", columns_.titles[column], row.fields[column].substr(0, 60), problem);
}

std::optional<Number> RocprofRows::number(const Row& row, std::size_t column) const {
  const std::string& text = row.fields[column];
  if (means_missing(text)) return std::nullopt;
  // Where commas part the cells, a point is a decimal point.
  const bool plain_point = columns_.separator == "," && text.find(',') == std::string::npos;
  if ((has_mixed_separators_ || (!decimal_separator_ && !plain_point)) && has_ambiguous_separator(text))
    input_.fail(
        row.line,
        describe(row, column,
                 "whose separator may group thousands or start decimals; save the file with no grouping"));
  const char separator =
      decimal_separator_ ? *decimal_separator_ : decimal_separator_shown_by(text).value_or('.');
  const std::optional<Number> value = parse_localised(text, separator);
  if (!value && holds_text(row, column)) {
    throw Damage("{}", describe(row, column,
                                "which is not a number; save the file with plain numbers, such as 1234.5"));
  }
  if (!value) {
    input_.fail(row.line,
                describe(row, column,
                         fmt::format("but the file's other numbers have '{}' as their decimal separator",
                                     separator)));
  }
  // rocprofv3 writes a small 'e' itself.
  if (text.find('E') != std::string::npos && is_rounded(row, column))
    session_.note(
        "A spreadsheet has rounded some counters to a few digits, as in 1.2346E+11, so they are not exact.");
  return value;
}

std::optional<std::int64_t> RocprofRows::integer(const Row& row, Role role) const {
  const std::string_view written = text(row, role);
  if (means_missing(written)) return std::nullopt;
  const std::size_t column = columns_[role].value();
  std::optional<std::string> plain = to_plain(
      written, has_ambiguous_separator(written) ? (written.find('.') == std::string_view::npos ? '.' : ',')
                                                : decimal_separator_shown_by(written).value_or('.'));
  const std::optional<std::int64_t> value = plain ? parse_scaled(*plain, 0) : std::nullopt;
  if (!value) throw Damage("{}", describe(row, column, "which is not a whole number up to 2^62"));
  if (is_rounded(row, column))
    throw Damage("{}",
                 describe(row, column, "which has lost its last digits; import the file that rocprof wrote"));
  return value;
}

bool RocprofRows::is_rounded(const Row& row, std::size_t column) const {
  const std::string& text = row.fields[column];
  const std::size_t exponent = text.find_first_of("eE");
  if (exponent == std::string::npos) return false;
  const std::optional<Nanos> power = parse_scaled(std::string_view(text).substr(exponent + 1), 0);
  return power && std::cmp_less_equal(exponent, *power);
}

}  // namespace cs::importing
