#include "model/table.hpp"

#include "base/text.hpp"
#include "base/units.hpp"

#include <fmt/format.h>

#include <cmath>

namespace cs {
namespace {

// "+12%", or as a ratio where that is plainer: "15×", "1/40".
std::string format_change(double change) {
  const auto whole = [](double ratio) {
    return ratio < 1e6 ? fmt::format("{:.0f}", ratio) : format_amount(ratio);
  };
  if (change >= 9) return whole(change + 1) + "×";
  if (change <= -0.95 && change > -1) return "1/" + whole(1 / (change + 1));
  if (std::abs(change) < 0.0005) return change == 0 ? "0%" : "0.0%";
  return fmt::format("{:+.{}f}%", change * 100, std::abs(change) < 0.1 ? 1 : 0);
}

}  // namespace

Cell cell(const std::optional<Number>& value) {
  if (!value || !std::isfinite(static_cast<double>(*value))) return {};
  if (std::abs(*value) < 0x1p63L && *value == std::floor(*value)) return static_cast<std::int64_t>(*value);
  return static_cast<double>(*value);
}

std::optional<double> number_in(const Cell& cell) {
  if (const auto* integer = std::get_if<std::int64_t>(&cell)) return static_cast<double>(*integer);
  if (const auto* real = std::get_if<double>(&cell)) return *real;
  return std::nullopt;
}

std::string plain_text(const Cell& cell) {
  if (const auto* integer = std::get_if<std::int64_t>(&cell)) return fmt::to_string(*integer);
  if (const auto* real = std::get_if<double>(&cell)) return fmt::to_string(*real);
  if (const auto* text = std::get_if<std::string>(&cell)) return *text;
  return {};
}

std::optional<std::size_t> Table::find_column(std::string_view name) const {
  for (std::size_t column = 0; column < columns.size(); ++column) {
    if (columns[column].name == name) return column;
  }
  return std::nullopt;
}

const Cell& Table::at(std::size_t row, std::string_view column) const {
  static const Cell missing;
  const std::optional<std::size_t> index = find_column(column);
  return index ? rows.at(row).at(*index) : missing;
}

void Table::write_to(RowSink& sink) const {
  sink.begin(columns);
  for (const Row& row : rows) sink.add(row);
  sink.finish();
}

bool row_holds(std::span<const Column> columns, const Row& row, std::string_view filter) {
  for (std::size_t column = 0; column < columns.size() && !filter.empty(); ++column) {
    const auto* text = std::get_if<std::string>(&row[column]);
    if (text != nullptr && !columns[column].title.empty() && contains_ignoring_case(*text, filter))
      return true;
  }
  return filter.empty();
}

std::vector<std::size_t> Table::shown_columns() const {
  std::vector<std::size_t> shown;
  for (std::size_t column = 0; column < columns.size(); ++column) {
    const auto uses_it = [column](const Row& row) {
      return !is_missing(row[column]) && number_in(row[column]) != 0.0;
    };
    if (columns[column].title.empty()) continue;
    if (!columns[column].when_used || std::any_of(rows.begin(), rows.end(), uses_it)) shown.push_back(column);
  }
  return shown;
}

std::string Table::display(const Row& row, std::size_t column) const {
  const Cell& value = row[column];
  const Style style = columns[column].style;
  const std::optional<double> number = number_in(value);
  if (is_missing(value)) return style == Style::text ? "" : "–";
  if (!number) return escape_controls(plain_text(value));
  switch (style) {
    case Style::text:
    case Style::exact: break;
    case Style::amount: return format_amount(*number);
    case Style::duration: return format_duration(*number);
    case Style::microseconds: return fmt::format("{:.3f}", *number / microsecond);
    case Style::time: return format_time(static_cast<Nanos>(*number), microsecond);
    case Style::share: return format_share(*number);
    case Style::change: return format_change(*number);
    case Style::row_unit: {
      const std::optional<std::size_t> unit = find_column("unit");
      return format_in_unit(*number, unit ? plain_text(row[*unit]) : "");
    }
  }
  return plain_text(value);
}

}  // namespace cs
