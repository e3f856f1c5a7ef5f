// A button that chooses this machine or a host, and adds, edits and forgets hosts.
#pragma once

#include "core/machine.hpp"

#include <QToolButton>

namespace cs::ui {

class MachineChooser : public QToolButton {
  Q_OBJECT

 public:
  explicit MachineChooser(const QString& name);

  [[nodiscard]] const Machine& machine() const { return machine_; }
  // It is remembered from then on. A host with no name is this machine.
  void choose(const record::Host& host);

 Q_SIGNALS:
  void changed();

 protected:
  void showEvent(QShowEvent* event) override;

 private:
  void fill_menu();
  void edit(const record::Host& host);
  void take(const record::Host& host);

  Machine machine_;
};

}  // namespace cs::ui
