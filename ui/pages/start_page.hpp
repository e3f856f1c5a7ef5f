// The form that starts a recording.
#pragma once

#include "record/options.hpp"
#include "widgets/machine_chooser.hpp"
#include "widgets/search_table.hpp"

#include <QTabBar>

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

  [[nodiscard]] const Machine& machine() const { return chooser_->machine(); }
  void choose_host(const record::Host& host) { chooser_->choose(host); }
  void show_problem(const QString& message);
  // Asks for the demo, with the form's machine, counters, interval, stacks and limits. Returns false if the
  // page shows what is wrong with them instead.
  bool record_demo();

 Q_SIGNALS:
  void record_wanted(const cs::record::Options& options);
  void open_wanted();

 protected:
  void showEvent(QShowEvent* event) override;

 private:
  // These two throw Error for a limit that is no number, or too small.
  [[nodiscard]] record::Options shared_options() const;
  [[nodiscard]] record::Options demo_options() const;
  void add_targets();
  void add_stacks();
  void add_functions();
  void show_machine();
  void show_stacks();
  void show_target();
  void choose_counter();
  void choose_function(QLineEdit& field, const QString& title);
  // Throws Error for a quote that is not closed, or a ~ that a host would not expand.
  void read_command(record::Options& options) const;
  void record();
  [[nodiscard]] QList<QLineEdit*> remembered_fields() const;

  std::unique_ptr<Ui::StartForm> form_;
  QTabBar* targets_;
  SearchTable* processes_;
  MachineChooser* chooser_;
  QToolButton* diagnosis_;
};

}  // namespace cs::ui
