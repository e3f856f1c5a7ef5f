#include "widgets/flame_view.hpp"

#include "base/units.hpp"
#include "core/text.hpp"
#include "widgets/editor.hpp"
#include "widgets/function_menu.hpp"

#include <QClipboard>
#include <QGuiApplication>
#include <QKeyEvent>
#include <QMenu>
#include <QSplitter>

namespace cs::ui {
namespace {

using query::FlameTree;

class FlameLegend : public QWidget {
 public:
  explicit FlameLegend(const FlamePlot& plot) : plot_(plot) {
    setSizePolicy(QSizePolicy::Fixed, QSizePolicy::Preferred);
  }
  [[nodiscard]] QSize sizeHint() const override {
    return {paint_flame_keys(nullptr, 0, plot_.tree()) - 9, 18};
  }

 protected:
  void paintEvent(QPaintEvent* /*event*/) override {
    QPainter painter(this);
    paint_flame_keys(&painter, height() / 2, plot_.tree());
  }

 private:
  const FlamePlot& plot_;
};

QToolButton* make_switch(const char* name, const QString& text, const QString& hint) {
  QToolButton* link = make_link(text);
  link->setObjectName(name);
  link->setCheckable(true);
  link->setFocusPolicy(Qt::TabFocus);
  link->setToolTip(hint);
  return link;
}

}  // namespace

FlameView::FlameView(QWidget* chooser)
    : plot_(new FlamePlot),
      source_(new SourceView),
      empty_(new EmptyState),
      pages_(new QStackedWidget),
      bottom_up_(
          make_switch("bottom_up", "bottom-up", "Start from the innermost frames, with their callers below")),
      idle_(make_switch("idle_waits", "idle waits", "Count the time in which threads waited for work")),
      source_link_(make_switch("show_source", "source", "Show the selected frame's lines")),
      search_(make_filter("Search")),
      matched_(new Label("", "small", "warning")),
      back_(make_link("‹ Show all", "accent")),
      place_(new Label("", "small", "muted")),
      legend_(new FlameLegend(*plot_)),
      note_(new Label("", "small", "muted")) {
  lay_out(chooser);
  source_link_->setChecked(true);
  search_->installEventFilter(this);
  connect(bottom_up_, &QToolButton::toggled, this, &FlameView::direction_changed);
  connect(idle_, &QToolButton::toggled, this, &FlameView::idle_changed);
  connect(source_link_, &QToolButton::toggled, this, &FlameView::show_source);
  connect(search_, &QLineEdit::textChanged, plot_, [this](const QString& text) {
    wants_match_ = false;
    plot_->search(text);
  });
  connect(search_, &QLineEdit::returnPressed, plot_, &FlamePlot::select_next_match);
  connect(back_, &QToolButton::clicked, plot_, [this] {
    plot_->setFocus();
    plot_->zoom_to(FlameTree::root);
  });
  connect(plot_, &FlamePlot::view_changed, this, &FlameView::show_place);
  connect(plot_, &FlamePlot::selection_changed, this, &FlameView::show_source);
  connect(plot_, &FlamePlot::editor_wanted, this, &FlameView::open_selected);
  connect(plot_, &FlamePlot::menu_wanted, this, &FlameView::offer_menu);
  await_content();
}

void FlameView::lay_out(QWidget* chooser) {
  setObjectName("flame");
  setProperty("card", true);
  setFocusProxy(plot_);
  search_->setObjectName("flame_search");
  search_->setProperty("type", "small");
  search_->setFixedWidth(170);
  search_->setToolTip("Marks the functions whose names hold this. Enter goes to the next. (Ctrl+F)");
  matched_->setObjectName("flame_matched");
  back_->setObjectName("flame_back");
  back_->setProperty("scale", "small");
  back_->setToolTip("Undo the zoom (Esc)");
  place_->setObjectName("flame_place");
  place_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
  note_->setObjectName("flame_note");
  note_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);

  QBoxLayout* head = row_in(nullptr, {}, 6);
  head->addWidget(chooser);
  head->addStretch(1);
  for (QWidget* part : std::initializer_list<QWidget*>{matched_, search_, bottom_up_, idle_, source_link_})
    head->addWidget(part);
  QBoxLayout* place = row_in(nullptr, {4, 0, 4, 0}, 8);
  place->addWidget(back_);
  place->addWidget(place_, 1);
  place->addWidget(legend_);
  place->addStrut(18);
  auto* parts = new QSplitter;
  parts->setHandleWidth(10);
  parts->setChildrenCollapsible(false);
  parts->addWidget(plot_);
  parts->addWidget(source_);
  parts->setSizes({6200, 3800});
  parts->setContentsMargins(4, 0, 0, 0);
  pages_->addWidget(parts);
  pages_->addWidget(empty_);
  note_->setContentsMargins(4, 0, 4, 0);
  QBoxLayout* layout = column_in(this, {8, 5, 8, 5}, 3);
  layout->addLayout(head);
  layout->addLayout(place);
  layout->addWidget(pages_, 1);
  layout->addWidget(note_);
}

query::FlameDirection FlameView::direction() const {
  return bottom_up_->isChecked() ? query::FlameDirection::bottom_up : query::FlameDirection::top_down;
}

void FlameView::forgo_source() {
  source_link_->setChecked(false);
  source_link_->hide();
}

void FlameView::hide_controls() {
  forgo_source();
  for (QWidget* part : std::initializer_list<QWidget*>{search_, bottom_up_, idle_}) part->hide();
  note_->setWordWrap(true);
}

void FlameView::show_content(const Content& content) {
  const FlameTree& tree = *content.tree;
  summary_ = content.summary;
  has_lines_ =
      std::ranges::any_of(tree.nodes(), [](const query::FlameNode& node) { return node.frame->line > 0; });
  source_link_->setEnabled(has_lines_);
  empty_->show_text(content.why_empty);
  const bool had_focus = plot_->hasFocus();
  pages_->setCurrentIndex(tree.empty() ? 1 : 0);
  if (had_focus) plot_->setFocus();
  QStringList notes;
  for (const std::string& notice : content.notices) notes.append(sentence(notice));
  note_->setText(notes.join(' '));
  note_->setToolTip(as_tooltip(notes.join('\n')));
  note_->setVisible(!tree.empty() && !notes.isEmpty());
  plot_->show_tree(content.tree, content.is_update);
  legend_->setVisible(!tree.empty());
  legend_->updateGeometry();
  legend_->update();
  select_wanted();
}

void FlameView::show_place() {
  const FlameTree& tree = plot_->tree();
  const FlameTree::Index zoomed = plot_->zoomed();
  back_->setVisible(zoomed != FlameTree::root);
  const std::vector<FlameTree::Index> path = tree.path_to(zoomed);
  constexpr std::size_t most_steps = 3;
  QStringList steps(path.size() > most_steps ? 1 : 0, "…");
  for (const FlameTree::Index step : std::span(path).last(std::min(path.size(), most_steps)))
    steps.append(place_->fontMetrics().elidedText(frame_name(tree, step), Qt::ElideRight, 170));
  place_->setText(tree.empty()   ? ""
                  : path.empty() ? summary_
                                 : steps.join("  ›  ") + ":  " +
                                       shown(format_share(tree[zoomed].width / tree[FlameTree::root].width)) +
                                       " of all");
  place_->setToolTip(as_tooltip(summary_));

  const FlameTree::Matches& matches = plot_->matches();
  matched_->setVisible(!search_->text().isEmpty() && !tree.empty());
  if (matches.outermost.empty())
    return matched_->setText(path.empty() ? "No match" : "No match in this zoom");
  const QString share = shown(format_share(std::min(matches.width / tree[zoomed].width, 1.0))) +
                        (path.empty() ? "" : " of this zoom");
  matched_->setText("Matches " +
                    (tree.is_difference() ? share : shown(format_duration(matches.width)) + ", " + share));
}

void FlameView::show_source() {
  source_->setVisible(has_lines_ && source_link_->isChecked());
  if (source_->isHidden()) return;
  // The lines are scrolled by the view's height, which it has only once it is laid out.
  layout()->activate();
  source_->show_node(plot_->tree()[plot_->selected()]);
}

void FlameView::focus_search() {
  search_->setFocus();
  search_->selectAll();
}

void FlameView::find_function(const std::string& function) {
  search_->setText('"' + QString::fromStdString(function) + '"');
  search_->setCursorPosition(0);
  wants_match_ = true;
  select_wanted();
}

void FlameView::select_wanted() {
  if (!wants_match_) return;
  const FlameTree::Matches matches = plot_->tree().search(search_->text().toStdString());
  if (matches.outermost.empty()) return;
  wants_match_ = false;
  plot_->zoom_to(FlameTree::root);
  plot_->select(matches.outermost.front());
}

void FlameView::open_selected() {
  // A live update may replace the tree while a dialog is open.
  const FrameRef frame = plot_->tree()[plot_->selected()].frame;
  if (!frame->file.empty()) open_in_editor(this, frame->file, frame->line);
}

void FlameView::offer_menu(QPoint on_screen) {
  const FlameTree& tree = plot_->tree();
  const FrameRef frame = tree[plot_->selected()].frame;
  const bool is_frame = plot_->selected() != FlameTree::root;
  QStringList stack;
  for (const FlameTree::Index step : tree.path_to(plot_->selected()))
    stack.append(shown(tree[step].frame->function + "  " + tree[step].frame->location()).trimmed());

  QMenu menu(this);
  const auto offer = [&](const QString& text, bool enabled, auto act) {
    QAction* action = menu.addAction(text);
    action->setEnabled(enabled);
    connect(action, &QAction::triggered, this, act);
  };

  offer("&Zoom to this frame\tEnter", is_frame, [this] { plot_->zoom_to(plot_->selected()); });
  offer("Show &all\tEsc", plot_->zoomed() != FlameTree::root, [this] { plot_->zoom_to(FlameTree::root); });
  offer("&Mark this function everywhere", is_frame, [this, frame] { find_function(frame->function); });
  offer(bottom_up_->isChecked() ? "&Top-down" : "&Bottom-up", true, [this] { toggle_direction(); });
  menu.addSeparator();
  add_function_actions(menu, *frame);
  offer("Copy the &stack", is_frame, [stack] { QGuiApplication::clipboard()->setText(stack.join('\n')); });
  menu.addSeparator();
  menu.addActions(more_actions_);
  Q_EMIT menu_opening();
  menu.exec(on_screen);
}

// Esc in the search field clears it, and does not reach the window.
bool FlameView::eventFilter(QObject* watched, QEvent* event) {
  const bool is_key = event->type() == QEvent::ShortcutOverride || event->type() == QEvent::KeyPress;
  if (!is_key || static_cast<QKeyEvent*>(event)->key() != Qt::Key_Escape)
    return QFrame::eventFilter(watched, event);
  if (event->type() == QEvent::KeyPress) {
    search_->clear();
    plot_->setFocus();
  }
  event->accept();
  return true;
}

}  // namespace cs::ui
