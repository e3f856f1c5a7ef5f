#include "pages/host_sessions.hpp"

#include "base/units.hpp"
#include "core/text.hpp"
#include "query/library_table.hpp"

#include <QDateTime>
#include <QHeaderView>

namespace cs::ui {
namespace {

Table sessions_for_people(const Table& library) {
  Table table({{"name", Style::text, "Name"},
               {"title", Style::text, "Command"},
               {"recorded", Style::text, "Recorded"},
               {"duration_ns", Style::duration, "Length"},
               {"calls", Style::amount, "Calls"},
               {"size_bytes", Style::row_unit, "Size"},
               {"state", Style::text, "State"},
               {"main_scope", Style::text, "Main scope", true},
               {"p99_ns", Style::duration, "p99", true},
               {"max_ns", Style::duration, "Worst", true},
               {"budgets", Style::text, "Budgets", true},
               {"commit", Style::text, "Commit", true},
               {"unit"},
               {"file"},
               {"start_time"},
               {"command"},
               {"recorder"}});
  for (std::size_t row = 0; row < library.rows.size(); ++row) {
    const auto at = [&](const char* column) { return library.at(row, column); };
    const QDateTime start = QDateTime::fromString(shown(plain_text(at("start_time"))), Qt::ISODate);
    table.add({at("name"), short_title(plain_text(at("command"))).toStdString(),
               start.toLocalTime().toString("yyyy-MM-dd HH:mm").toStdString(), at("duration_ns"), at("calls"),
               at("size_bytes"), at("state"), at("main_scope"), at("p99_ns"), at("max_ns"), at("budgets"),
               cell_unless_empty(plain_text(at("commit")).substr(0, query::short_commit_digits)), "bytes",
               at("file"), at("start_time"), at("command"), at("recorder")});
  }
  return table;
}

}  // namespace

HostSessions::HostSessions()
    : table_(new CostTable("The host's sessions", {.key_columns = {"file"}}, CostTable::Kind::listing)),
      pane_(new AnswerPane(table_)) {
  table_->setObjectName("host_sessions");
  table_->give_room_to("title");
  table_->verticalHeader()->setDefaultSectionSize(34);
  setFocusProxy(table_);
  column_in(this)->addWidget(pane_);
  connect(table_, &CostTable::row_chosen, this, &HostSessions::changed);
  connect(table_, &QTableView::activated, this, &HostSessions::activated);
}

void HostSessions::list(const Machine& machine) {
  table_->show_table(sessions_for_people({}));
  Q_EMIT changed();
  if (!machine) return pane_->cancel();
  pane_->ask(machine, [this](const Machine& host, const remote::CancelCheck& cancelled) -> Errand::Delivery {
    return [this, name = host.name(),
            table = sessions_for_people(host.ask(remote::Question::sessions, {}, cancelled))] {
      table_->show_table(table);
      keep_a_choice();
      if (table.rows.empty()) {
        pane_->show_instead({"Nothing recorded on " + name + " yet",
                             "Recordings on it from this window come here, and so do those made there with:",
                             "cyclescope record -- ./your-program"});
      } else if (isVisible() && qobject_cast<QLineEdit*>(window()->focusWidget()) == nullptr) {
        table_->setFocus();
      }
    };
  });
}

void HostSessions::set_filter(const QString& text) {
  table_->rows().set_filter(text);
  keep_a_choice();
}

void HostSessions::keep_a_choice() {
  if (!table_->selectionModel()->hasSelection()) table_->selectRow(0);
  Q_EMIT changed();
}

std::optional<FarSession> HostSessions::chosen() const {
  const int row = table_->selectionModel()->selectedIndexes().value(0).row();
  const auto text = [&](const char* column) { return plain_text(table_->rows().at(row, column)); };
  if (text("file").empty()) return std::nullopt;
  return FarSession{text("file"), text("start_time"), text("command"), !text("recorder").empty()};
}

}  // namespace cs::ui
