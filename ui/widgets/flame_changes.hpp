// The flame graph of what changed between the two sides of a comparison.
#pragma once

#include "core/comparison_view.hpp"
#include "widgets/flame_view.hpp"

namespace cs::ui {

class FlameChanges : public FlameView {
  Q_OBJECT
 public:
  explicit FlameChanges(ComparisonView& view) : FlameChanges(view, new QWidget) {}

  // After each new comparison, and whenever another of its scopes is chosen.
  void follow(std::optional<std::string> scope);
  // While there is no comparison to follow.
  void clear();

 protected:
  void showEvent(QShowEvent* event) override;

 private:
  FlameChanges(ComparisonView& view, QWidget* chooser);
  void ask();
  void take(const query::DifferenceQuestion& question, const std::shared_ptr<const query::FlameTree>& tree,
            const query::Notices& notices);

  ComparisonView& view_;
  QToolButton* per_call_;
  QToolButton* by_share_;
  std::optional<std::string> scope_;
  bool wants_shares_ = false;
  bool has_sides_ = false;
  bool is_stale_ = false;
};

}  // namespace cs::ui
