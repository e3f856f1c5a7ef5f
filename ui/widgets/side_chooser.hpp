// One side of a comparison: a session, and a range of it.
#pragma once

#include "core/comparison_view.hpp"

#include <QComboBox>
#include <QLineEdit>

namespace cs::ui {

class SideChooser : public QWidget {
  Q_OBJECT
 public:
  explicit SideChooser(const QString& name);

  void set_side(const ComparedSide& side);
  // Throws Error for a time that is not a number, or with no session.
  [[nodiscard]] ComparedSide checked_side() const;
  // The latest side that was valid.
  [[nodiscard]] const ComparedSide& side() const { return side_; }

 Q_SIGNALS:
  void changed();

 private:
  void take_choice();

  QString name_;
  ComparedSide side_;
  QComboBox* sessions_;
  QLineEdit* from_;
  QLineEdit* to_;
};

}  // namespace cs::ui
