// Which two sides Compare opens on.
#pragma once

#include "core/comparison_view.hpp"
#include "core/open_session.hpp"

namespace cs::ui {

class BeforeChoice {
 public:
  // The user has chosen this side as 'before'.
  void mark(ComparedSide side) { marked_ = std::move(side); }
  // `again` was made by running `earlier` again.
  void note_repeat(const std::filesystem::path& earlier, const std::filesystem::path& again);
  void note_rename(const std::filesystem::path& from, const std::filesystem::path& to);

  // After is the open session, or with none the library's latest. Before is the marked side, or else the run
  // that was repeated, or else the nearest earlier one. An open session that has none of them is cut in two.
  [[nodiscard]] ComparisonView::Sides sides(const OpenSession* open) const;

 private:
  ComparedSide marked_;
  std::filesystem::path earlier_;
  std::filesystem::path again_;
};

}  // namespace cs::ui
