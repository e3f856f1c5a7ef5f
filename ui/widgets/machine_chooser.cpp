#include "widgets/machine_chooser.hpp"

#include "core/known_hosts.hpp"
#include "core/text.hpp"
#include "widgets/parts.hpp"

#include <QMenu>
#include <QRegularExpression>

namespace cs::ui {
namespace {

std::optional<record::Host> ask_for_host(QWidget* parent, const record::Host& start) {
  QDialog dialog(parent);
  auto* name = new QLineEdit(QString::fromStdString(start.name));
  auto* path = new QLineEdit(start.program == record::Host().program ? "" : from_path(start.program));
  name->setPlaceholderText("web1, or admin@web1.example.com");
  path->setPlaceholderText("cyclescope, on the PATH");
  name->setAccessibleName("Host");
  path->setAccessibleName("Remote path");
  auto* problem = new Label("", "", "alarm");
  QPushButton* accept = lay_out_dialog(
      dialog, "Another machine",
      {new Label("Host", "heading"),
       new Label("As you give it to ssh. Its port and its key come from your ssh configuration.", "",
                 "muted"),
       name, new Label("Remote path", "heading"),
       new Label("Where cyclescope is on that machine, as for --remote-path.", "", "muted"), path, problem},
      start ? "Save" : "Add");
  const auto check = [&] {
    const QString text = name->text().trimmed();
    const bool is_odd = text.contains(QRegularExpression(R"(^-|@-|\s)"));
    problem->setText(is_odd ? "Give only [USER@]HOST. Options for ssh go in its configuration." : "");
    accept->setEnabled(!is_odd && !text.isEmpty());
  };
  QObject::connect(name, &QLineEdit::textChanged, &dialog, check);
  check();
  name->setFocus();
  dialog.resize(560, 0);
  if (dialog.exec() != QDialog::Accepted) return std::nullopt;
  record::Host host{name->text().trimmed().toStdString()};
  if (const QString program = path->text().trimmed(); !program.isEmpty()) host.program = to_path(program);
  return host;
}

}  // namespace

MachineChooser::MachineChooser(const QString& name) {
  setObjectName(name);
  setAccessibleName("The machine");
  setToolTip("This machine, or another one over ssh");
  setPopupMode(QToolButton::InstantPopup);
  setMenu(new QMenu(this));
  connect(menu(), &QMenu::aboutToShow, this, &MachineChooser::fill_menu);
  take({});
}

void MachineChooser::choose(const record::Host& host) {
  if (host) remember_host({host, known_host(host.name).folder});
  take(host);
}

// The chooser of another page may have edited or forgotten the host.
void MachineChooser::showEvent(QShowEvent* event) {
  QToolButton::showEvent(event);
  for (const KnownHost& known : known_hosts()) {
    if (known.host.name == machine_.host().name) return take(known.host);
  }
  take({});
}

void MachineChooser::take(const record::Host& host) {
  constexpr int widest_name = 190;
  const bool is_same = host.name == machine_.host().name && host.program == machine_.host().program;
  machine_ = Machine(host);
  setText((host ? without_mnemonics(fontMetrics().elidedText(machine_.name(), Qt::ElideMiddle, widest_name))
                : "This machine") +
          " ▾");
  set_tone(this, host ? "host" : "");
  if (!is_same) Q_EMIT changed();
}

void MachineChooser::fill_menu() {
  menu()->clear();
  const record::Host now = machine_.host();
  const auto offer = [&](const QString& text, const record::Host& host) {
    QAction* action = menu()->addAction(text, this, [this, host] { take(host); });
    action->setCheckable(true);
    action->setChecked(host.name == now.name);
  };
  offer("&This machine", {});
  for (const KnownHost& known : known_hosts()) offer(without_mnemonics(shown(known.host.name)), known.host);
  menu()->addSeparator();
  menu()->addAction("&Another machine…", this, [this] { edit({}); });
  if (!now) return;
  const QString name = without_mnemonics(machine_.name());
  menu()->addAction("&Edit " + name + "…", this, [this, now] { edit(now); });
  menu()->addAction("&Forget " + name, this, [this, now] {
    forget_host(now.name);
    take({});
  });
}

void MachineChooser::edit(const record::Host& host) {
  const std::optional<record::Host> edited = ask_for_host(this, host);
  if (!edited) return;
  if (host && host.name != edited->name) {
    remember_host({*edited, known_host(host.name).folder});
    forget_host(host.name);
  }
  choose(*edited);
}

}  // namespace cs::ui
