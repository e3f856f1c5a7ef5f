#include "dialogs/counter_picker.hpp"

#include "core/text.hpp"
#include "counters/request.hpp"
#include "widgets/parts.hpp"

#include <QPushButton>

namespace cs::ui {
namespace {

Table catalogue_for_people(const Machine& machine, const remote::CancelCheck& cancelled) {
  const Table all = machine.ask(remote::Question::counters, {}, cancelled);
  Table table({{"name", Style::text, "Name"},
               {"block", Style::text, "Block"},
               {"works", Style::text, machine ? "Works on " + machine.name().toStdString() : "Works here"},
               {"description", Style::text, "Description"},
               {"about"}});
  for (std::size_t row = 0; row < all.rows.size(); ++row) {
    std::string about = plain_text(all.at(row, "description")) + ".";
    for (const auto& [column, words] : {std::pair{"device", "Device"},
                                        {"unit", "Unit"},
                                        {"event", "Event"},
                                        {"note", "Note"},
                                        {"status", "Unavailable"}}) {
      if (const Cell& cell = all.at(row, column); !is_missing(cell) && cell != Cell("ok"))
        about += fmt::format(" {}: {}.", words, plain_text(cell));
    }
    table.add(
        {all.at(row, "name"), all.at(row, "block"), all.at(row, "works"), all.at(row, "description"), about});
  }
  std::stable_partition(table.rows.begin(), table.rows.end(),
                        [](const Row& row) { return row[2] == Cell("yes"); });
  return table;
}

}  // namespace

CounterPicker::CounterPicker(Machine machine)
    : machine_(std::move(machine)),
      rows_(new SearchTable("Catalogue", "Search, or type an event such as r01c2 or {cycles,instructions}")),
      about_(new Label(machine_ ? "" : "Trying each counter…", "", "muted")) {
  about_->setObjectName("about_counter");
  about_->setWordWrap(true);
  about_->setAlignment(Qt::AlignTop);
  about_->setFixedHeight(52);
  setFocusProxy(rows_);
  QBoxLayout* layout = column_in(this, {}, 8);
  layout->addWidget(rows_, 1);
  layout->addWidget(about_);
  connect(rows_, &SearchTable::choice_changed, this, &CounterPicker::describe);
  connect(rows_, &SearchTable::activated, this, &CounterPicker::activated);
}

void CounterPicker::showEvent(QShowEvent* event) {
  QWidget::showEvent(event);
  if (std::exchange(has_asked_, true)) return;
  rows_->pane().ask(
      machine_, [this](const Machine& machine, const remote::CancelCheck& cancelled) -> Errand::Delivery {
        return [this, table = catalogue_for_people(machine, cancelled)] { rows_->show_table(table); };
      });
}

std::string CounterPicker::chosen() const {
  return is_missing(rows_->chosen("name")) ? rows_->search().text().trimmed().toStdString()
                                           : plain_text(rows_->chosen("name"));
}

void CounterPicker::describe() {
  std::string about = plain_text(rows_->chosen("about"));
  try {
    // Another machine may have events that this one has never heard of.
    valid_ = machine_ ? !chosen().empty() : !counters::parse_requests(std::vector{chosen()}).empty();
    if (about.empty()) about = "This is not in the catalogue, and will be counted as typed.";
  } catch (const Error& error) {
    valid_ = false;
    about = error.what();
  }
  about_->setText(sentence(about));
  set_tone(about_, !valid_ ? "alarm" : rows_->chosen("works") == Cell("no") ? "warning" : "muted");
  Q_EMIT changed();
}

std::string ask_for_counter(QWidget* parent, const Machine& machine) {
  QDialog dialog(parent);
  auto* picker = new CounterPicker(machine);
  QPushButton* add = lay_out_dialog(dialog, "Add a counter", {picker}, "Add");
  add->setEnabled(false);
  QObject::connect(picker, &CounterPicker::changed, add, [=] { add->setEnabled(picker->is_valid()); });
  QObject::connect(picker, &CounterPicker::activated, add, &QPushButton::click);
  dialog.resize(820, 520);
  return dialog.exec() == QDialog::Accepted ? picker->chosen() : "";
}

}  // namespace cs::ui
