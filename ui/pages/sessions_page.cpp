#include "pages/sessions_page.hpp"

#include "base/units.hpp"
#include "core/text.hpp"
#include "query/earlier_run.hpp"
#include "store/library.hpp"
#include "store/schema.hpp"
#include "style/theme.hpp"

#include <QClipboard>
#include <QFileDialog>
#include <QGuiApplication>
#include <QHeaderView>
#include <QInputDialog>
#include <QPainter>

#include <numeric>

namespace cs::ui {
namespace {

class SessionDelegate : public CellDelegate {
 public:
  using CellDelegate::CellDelegate;

  void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override {
    painter->save();
    paint_background(*painter, option);
    if (index.column() == LibraryModel::shape) {
      paint_sparkline(*painter, option.rect.adjusted(16, 7, -10, -7),
                      index.data(LibraryModel::shape_role).toList());
    } else {
      paint_text(*painter, option, index,
                 index.data(LibraryModel::trouble_role).toBool()   ? colours().alarm
                 : index.data(LibraryModel::success_role).toBool() ? colours().good
                 : index.column() <= LibraryModel::command || index.column() == LibraryModel::p99 ||
                         index.column() == LibraryModel::worst
                     ? colours().text
                     : colours().muted);
    }
    painter->restore();
  }

 private:
  static void paint_sparkline(QPainter& painter, const QRectF& room, const QVariantList& heights) {
    QPolygonF points;
    for (int i = 0; i < heights.size(); ++i) {
      if (heights[i].isValid())
        points.append({room.left() + room.width() * i / static_cast<double>(heights.size()),
                       room.bottom() - room.height() * heights[i].toDouble()});
    }
    if (points.size() == 1) points.prepend({room.left(), points.front().y()});
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(QPen(colours().accent, 0));
    painter.drawPolyline(points);
  }
};

}  // namespace

SessionsPage::SessionsPage()
    : chooser_(new MachineChooser("sessions_machine")),
      search_(make_filter("Search the sessions")),
      table_(new PlainTable("Sessions")),
      empty_(new EmptyState),
      far_(new HostSessions),
      pages_(new QStackedWidget),
      library_buttons_(new QWidget),
      host_buttons_(new QWidget),
      pull_(new QAction("Open", this)),
      footer_(new Label("", "small", "muted")) {
  shown_.setSourceModel(&library_);
  shown_.setSortRole(LibraryModel::sort_role);
  shown_.setFilterRole(LibraryModel::search_role);
  shown_.setFilterCaseSensitivity(Qt::CaseInsensitive);
  search_->setObjectName("session_search");
  search_->setMinimumWidth(250);
  table_->setObjectName("sessions");
  table_->setModel(&shown_);
  table_->setItemDelegate(new SessionDelegate(table_));
  table_->setSelectionMode(QAbstractItemView::ExtendedSelection);
  table_->setSortingEnabled(true);
  table_->sortByColumn(LibraryModel::date, Qt::DescendingOrder);
  table_->setContextMenuPolicy(Qt::ActionsContextMenu);
  table_->verticalHeader()->setDefaultSectionSize(34);
  pages_->addWidget(table_);
  pages_->addWidget(empty_);
  pages_->addWidget(far_);
  setFocusProxy(table_);

  QFrame* card = make_card();
  column_in(card, {6, 0, 6, 6})->addWidget(pages_);
  QBoxLayout* head = row_in(nullptr, {}, 8);
  head->addWidget(new Label("Sessions", "headline"));
  head->addSpacing(16);
  head->addWidget(chooser_);
  head->addWidget(search_);
  head->addStretch(1);
  head->addWidget(library_buttons_);
  head->addWidget(host_buttons_);
  QBoxLayout* buttons = row_in(library_buttons_, {}, 8);
  buttons->addWidget(add_action("open_session", "Open", {}, &SessionsPage::open));
  buttons->addWidget(add_action("compare_sessions", "Compare", {}, &SessionsPage::compare));
  buttons->addWidget(add_action("rename_session", "Rename…", Qt::Key_F2, &SessionsPage::rename));
  buttons->addWidget(add_action("edit_notes", "Notes…", Qt::SHIFT | Qt::Key_F2, &SessionsPage::edit_notes));
  buttons->addWidget(add_action("save_copy", "Save a copy…", {}, &SessionsPage::save_copy));
  buttons->addWidget(add_action("copy_path", "Copy path", {}, &SessionsPage::copy_path));
  buttons->addWidget(add_action("delete_session", "Delete…", QKeySequence::Delete, &SessionsPage::remove));
  add_host_buttons();
  QBoxLayout* layout = column_in(this, {20, 18, 20, 12}, 12);
  layout->addLayout(head);
  layout->addWidget(card, 1);
  layout->addWidget(footer_);

  connect(search_, &QLineEdit::textChanged, this, [this](const QString& text) {
    shown_.setFilterFixedString(text);
    far_->set_filter(text);
    refresh();
  });
  connect(search_, &QLineEdit::returnPressed, this,
          [this] { (chooser_->machine() ? pull_ : table_->actions().front())->trigger(); });
  connect(table_, &QTableView::activated, table_->actions().front(), &QAction::trigger);
  connect(table_->selectionModel(), &QItemSelectionModel::selectionChanged, this,
          &SessionsPage::enable_actions);
  for (const auto signal : {&QAbstractItemModel::rowsInserted, &QAbstractItemModel::rowsRemoved})
    connect(&shown_, signal, this, &SessionsPage::refresh, Qt::QueuedConnection);
  connect(&library_, &QAbstractItemModel::dataChanged, this, &SessionsPage::refresh, Qt::QueuedConnection);
  refresh();
}

void SessionsPage::add_host_buttons() {
  auto* again = new QAction("Refresh", this);
  pull_->setObjectName("pull_session");
  again->setObjectName("refresh_sessions");
  again->setShortcut(QKeySequence::Refresh);
  QBoxLayout* buttons = row_in(host_buttons_, {}, 8);
  for (QAction* action : {pull_, again}) buttons->addWidget(make_button(action));
  connect(again, &QAction::triggered, this, &SessionsPage::rescan);
  connect(pull_, &QAction::triggered, this, [this] {
    if (const std::optional<FarSession> session = far_->chosen())
      Q_EMIT pull_wanted(chooser_->machine(), *session);
  });
  connect(far_, &HostSessions::activated, pull_, &QAction::trigger);
  connect(far_, &HostSessions::changed, this, &SessionsPage::refresh);
  connect(chooser_, &MachineChooser::changed, this, &SessionsPage::rescan);
}

void SessionsPage::rescan() {
  far_->list(chooser_->machine());
  if (!chooser_->machine()) library_.rescan();
}

QToolButton* SessionsPage::add_action(const char* name, const QString& text, const QKeySequence& key,
                                      void (SessionsPage::*act)(int)) {
  auto* action = new QAction(text, this);
  action->setObjectName(name);
  action->setIconText(text);
  action->setShortcut(key);
  table_->addAction(action);
  connect(action, &QAction::triggered, this, [this, act] {
    try {
      if (const std::optional<int> row = chosen_row()) (this->*act)(*row);
    } catch (const Error& error) {
      Q_EMIT failed(sentence(error.what()));
    }
  });
  return make_button(action);
}

std::vector<int> SessionsPage::selected_rows() const {
  const QModelIndexList selected = table_->selectionModel()->selectedRows();
  std::vector<int> rows;
  rows.reserve(static_cast<std::size_t>(selected.size()));
  for (const QModelIndex& index : selected) rows.push_back(shown_.mapToSource(index).row());
  return rows;
}

std::optional<int> SessionsPage::chosen_row() const {
  if (const std::vector<int> rows = selected_rows(); !rows.empty()) return rows.front();
  const QModelIndex current = shown_.mapToSource(table_->currentIndex());
  return current.isValid() ? std::optional(current.row()) : std::nullopt;
}

// Compare takes one session or two, and the others take one.
void SessionsPage::enable_actions() {
  const std::size_t selected = selected_rows().size();
  for (QAction* action : table_->actions())
    action->setEnabled(shown_.rowCount() > 0 &&
                       selected <= (action->objectName() == "compare_sessions" ? 2U : 1U));
}

// The command and the notes share the spare room. In a narrow window, what least tells runs apart gives way.
void SessionsPage::fit_columns() {
  constexpr std::array<int, LibraryModel::field_count> widths{250, 0,  130, 72, 72,  78,  110,
                                                              72,  72, 108, 76, 110, 104, 0};
  constexpr int least_spare = 300;
  int spare = width() - 64 - std::accumulate(widths.begin(), widths.end(), 0);
  for (const LibraryModel::Field field : {LibraryModel::calls, LibraryModel::size, LibraryModel::shape}) {
    table_->setColumnHidden(field, spare < least_spare);
    if (spare < least_spare) spare += widths.at(field);
  }
  for (int field = 0; field < LibraryModel::field_count; ++field) {
    const int width = widths.at(static_cast<std::size_t>(field));
    table_->setColumnWidth(
        field, width > 0 ? width : std::max(spare, 200) * (field == LibraryModel::command ? 2 : 1) / 3);
  }
}

void SessionsPage::refresh() {
  const Machine& machine = chooser_->machine();
  library_buttons_->setVisible(!machine);
  host_buttons_->setVisible(static_cast<bool>(machine));
  setFocusProxy(machine ? static_cast<QWidget*>(far_) : table_);
  if (machine) {
    pages_->setCurrentWidget(far_);
    pull_->setEnabled(far_->chosen().has_value());
    return footer_->setText("Opening a session of " + machine.name() +
                            " copies it into this machine's library. A live one is followed as it grows.");
  }
  const bool any = shown_.rowCount() > 0;
  if (any && !table_->selectionModel()->hasSelection() && !library_.busy()) table_->selectRow(0);
  enable_actions();
  pages_->setCurrentWidget(any ? static_cast<QWidget*>(table_) : empty_);
  empty_->show_text(library_.rowCount() > 0
                        ? EmptyState::Text{"No session matches the search"}
                        : EmptyState::Text{"Nothing recorded yet",
                                           "Recordings from this window come here, and so do those of:",
                                           "cyclescope record -- ./your-program"});
  double bytes = 0;
  for (int row = 0; row < library_.rowCount(); ++row)
    bytes += static_cast<double>(library_.entry(row).digest.value_or(query::Digest()).size_bytes);
  footer_->setText(shown(format_count_of(library_.rowCount(), "session") + ", " + format_bytes(bytes) +
                         ", in " + store::library_folder().string() +
                         (library_.rowCount() > 1 ? ". Ctrl+click selects a second one to compare." : "")));
}

void SessionsPage::open(int row) { Q_EMIT open_wanted(library_.entry(row).path); }

bool SessionsPage::compare_selected() {
  const std::vector<int> rows = selected_rows();
  if (chooser_->machine() || rows.size() != 2) return false;
  std::filesystem::path before = library_.entry(rows[0]).path;
  std::filesystem::path after = library_.entry(rows[1]).path;
  if (query::started_before(after, before)) std::swap(before, after);
  Q_EMIT comparison_wanted(before, after);
  return true;
}

void SessionsPage::compare(int row) {
  if (compare_selected()) return;
  const std::filesystem::path after = library_.entry(row).path;
  const std::filesystem::path before = query::run_before(after);
  if (before.empty())
    throw Error(
        "the library has no earlier run of this program; Ctrl+click a second session to compare it with");
  Q_EMIT comparison_wanted(before, after);
}

void SessionsPage::save_copy(int row) {
  const std::filesystem::path path = library_.entry(row).path;
  QFileDialog dialog(this, "Save a copy of the session", QDir::current().filePath(from_path(path.filename())),
                     "Sessions (*.cyclescope)");
  dialog.setAcceptMode(QFileDialog::AcceptSave);
  dialog.setDefaultSuffix(store::session_extension);
  if (dialog.exec() == QDialog::Accepted) Q_EMIT copy_wanted(path, to_path(dialog.selectedFiles().value(0)));
}

void SessionsPage::copy_path(int row) {
  const std::filesystem::path& path = library_.entry(row).path;
  QGuiApplication::clipboard()->setText(from_path(path));
  Q_EMIT done("Copied " + shown(path.string()));
}

void SessionsPage::rename(int row) {
  const std::filesystem::path path = library_.entry(row).path;
  bool accepted = false;
  const QString name = QInputDialog::getText(this, "Rename the session", "New name:", QLineEdit::Normal,
                                             from_path(path.stem()), &accepted);
  if (!accepted) return;
  const std::filesystem::path target = library_.path_for(row, name);
  if (target == path) return;
  Q_EMIT about_to_change(path);
  try {
    library_.rename(row, name);
  } catch (const Error&) {
    Q_EMIT renamed(path, path);  // Whatever has let go of it takes it up again.
    throw;
  }
  Q_EMIT renamed(path, target);
}

void SessionsPage::edit_notes(int row) {
  const LibraryModel::Entry& entry = library_.entry(row);
  bool accepted = false;
  const QString notes = QInputDialog::getMultiLineText(
      this, "Notes",
      "These are saved in the session:", QString::fromStdString(entry.digest.value_or(query::Digest()).notes),
      &accepted);
  if (accepted) library_.set_notes(row, notes);
}

void SessionsPage::remove(int row) {
  const std::filesystem::path path = library_.entry(row).path;
  if (!confirm(this, "Delete the session '" + shown(path.stem().string()) + "'? This cannot be undone.",
               "&Delete"))
    return;
  Q_EMIT about_to_change(path);
  library_.remove(path);
}

}  // namespace cs::ui
