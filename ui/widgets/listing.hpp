// A table with a scroll bar of its own, for listings too long to hold. It shows one page, and asks for
// others.
#pragma once

#include "query/listings.hpp"
#include "widgets/cost_table.hpp"

#include <QScrollBar>

namespace cs::ui {

class Listing : public QWidget {
  Q_OBJECT
 public:
  // Up to this many rows, a listing is an ordinary table, which can be sorted.
  static constexpr std::int64_t longest_whole = 5000;

  explicit Listing(CostTable* table);

  [[nodiscard]] query::PageWanted wanted() const;
  void show_page(const query::ListingPage& page);
  [[nodiscard]] bool is_paged() const { return !bar_->isHidden(); }
  [[nodiscard]] bool is_at_end() const { return !first_row_; }

 Q_SIGNALS:
  void wanted_changed();

 protected:
  bool eventFilter(QObject* watched, QEvent* event) override;

 private:
  void scroll_to(std::int64_t row);
  bool take_key(int key);
  [[nodiscard]] std::int64_t rows_in_sight() const;
  [[nodiscard]] std::int64_t last_start() const {
    return std::max<std::int64_t>(all_rows_ - rows_in_sight(), 0);
  }
  // A scroll bar counts in 32 bits, so in a huge listing each of its notches is several rows.
  [[nodiscard]] std::int64_t rows_per_notch() const { return all_rows_ / 1'000'000'000 + 1; }

  CostTable* table_;
  QScrollBar* bar_;
  std::int64_t all_rows_ = 0;
  std::optional<std::int64_t> first_row_;
};

}  // namespace cs::ui
