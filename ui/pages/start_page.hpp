// The form that starts a recording.
#pragma once

#include "record/options.hpp"

#include <QWidget>

#include <memory>

namespace Ui {
class StartForm;
}

namespace cs::ui {

class StartPage : public QWidget {
  Q_OBJECT

 public:
  StartPage();
  ~StartPage() override;

  void show_problem(const QString& message);
  // The demo, with the form's counters and interval.
  [[nodiscard]] record::Options demo_options() const;

 Q_SIGNALS:
  void record_wanted(const cs::record::Options& options);
  void open_wanted();

 private:
  [[nodiscard]] record::Options shared_options() const;
  void record();

  std::unique_ptr<Ui::StartForm> form_;
};

}  // namespace cs::ui
