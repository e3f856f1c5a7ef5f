// Two sessions, or two ranges of one, and what changed between them.
#pragma once

#include "core/worker.hpp"
#include "query/comparison.hpp"
#include "query/distribution.hpp"
#include "query/flame_difference.hpp"

namespace cs::ui {

struct ComparedSide {
  std::filesystem::path path;
  TimeRange range{};
};

class ComparisonView : public QObject {
  Q_OBJECT
 public:
  using Sides = std::array<ComparedSide, 2>;  // before and after

  ComparisonView() { connect(&worker_, &Worker::failed, this, &ComparisonView::failed); }

  void compare(const Sides& sides);
  void choose(const std::string& scope);
  void differ(const query::DifferenceQuestion& question);
  void forget_difference();
  [[nodiscard]] bool busy() const { return worker_.busy(); }

 Q_SIGNALS:
  void compared(const cs::query::Comparison& comparison, const cs::query::Notices& notices);
  void chosen(const std::array<cs::query::Distribution, 2>& distributions);
  void differed(const cs::query::DifferenceQuestion& question,
                const std::shared_ptr<const cs::query::FlameTree>& tree, const cs::query::Notices& notices);
  void failed(const QString& message);

 private:
  Sides sides_;
  Worker worker_;
};

}  // namespace cs::ui
