// Aligned columns, with units that suit each value.
#include "base/text.hpp"
#include "export/table_formats.hpp"

namespace cs::exporting {
namespace {

// The first rows settle the columns and their widths, and later rows are written as they come.
class TextSink final : public RowSink {
 public:
  explicit TextSink(std::ostream& out) : out_(out) {}

  void begin(std::vector<Column> columns) override { table_.begin(std::move(columns)); }

  void add(Row row) override {
    constexpr std::size_t rows_to_measure = 20'000;
    if (laid_out_) return write(texts_of(row));
    table_.add(std::move(row));
    if (table_.rows.size() == rows_to_measure) lay_out();
  }

  void finish() override {
    if (!laid_out_) lay_out();
    flush_checked(out_);
  }

 private:
  [[nodiscard]] std::vector<std::string> texts_of(const Row& row) const {
    std::vector<std::string> texts;
    texts.reserve(shown_.size());
    for (const std::size_t column : shown_) texts.push_back(table_.display(row, column));
    return texts;
  }

  void lay_out() {
    laid_out_ = true;
    shown_ = table_.shown_columns();
    std::vector<std::vector<std::string>> lines(1);
    for (const std::size_t column : shown_) lines[0].push_back(escape_controls(table_.columns[column].title));
    for (const Row& row : table_.rows) lines.push_back(texts_of(row));
    table_.rows.clear();

    constexpr std::size_t widest = 64;  // One long name must not push every row out.
    widths_.resize(shown_.size());
    for (const auto& line : lines) {
      for (std::size_t i = 0; i < line.size(); ++i)
        widths_[i] = std::max(widths_[i], std::min(display_width(line[i]), widest));
    }
    for (const auto& line : lines) write(line);
  }

  void write(const std::vector<std::string>& texts) {
    std::string line;
    for (std::size_t i = 0; i < texts.size(); ++i) {
      const std::string padding(widths_[i] - std::min(widths_[i], display_width(texts[i])), ' ');
      line += i == 0 ? "" : "  ";
      line += table_.columns[shown_[i]].style == Style::text ? texts[i] + padding : padding + texts[i];
      // A name that is too long has a line of its own, and the row goes on below it.
      if (i == 0 && texts.size() > 1 && display_width(line) > widths_[0])
        line += '\n' + std::string(widths_[0], ' ');
    }
    line.erase(line.find_last_not_of(' ') + 1);
    write_checked(out_, line += '\n');
  }

  std::ostream& out_;
  Table table_;
  bool laid_out_ = false;
  std::vector<std::size_t> shown_;
  std::vector<std::size_t> widths_;
};

}  // namespace

std::unique_ptr<RowSink> make_text_sink(std::ostream& out) { return std::make_unique<TextSink>(out); }

}  // namespace cs::exporting
