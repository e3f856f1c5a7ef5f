// The buttons, the session's command and state, and its totals.
#pragma once

#include "query/digest.hpp"
#include "widgets/parts.hpp"
#include "window/actions.hpp"

namespace cs::ui {

class TopBar : public QFrame {
  Q_OBJECT

 public:
  explicit TopBar(const Actions& actions);

  // Null when no session is open.
  void show_session(const query::Digest* digest);
  // Empty for a session of this machine.
  void show_host(const QString& name);

 Q_SIGNALS:
  void losses_wanted();

 private:
  std::pair<std::string, Nanos> shown_;
  QWidget* buttons_;
  Label* title_;
  Label* host_;
  Label* state_;
  Label* totals_;
  QToolButton* lost_;
};

}  // namespace cs::ui
