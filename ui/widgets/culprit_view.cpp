#include "widgets/culprit_view.hpp"

#include "base/units.hpp"
#include "core/text.hpp"
#include "query/culprit_words.hpp"
#include "widgets/editor.hpp"

#include <QHeaderView>

namespace cs::ui {
namespace {

// The innermost frame comes first, so that it is in sight however deep the stack is.
Table table_of_frames(const StackRef& stack) {
  Table table(
      {{"function", Style::text, "Function"}, {"location", Style::text, "Line"}, {"level"}, {"runtime"}});
  if (!stack) return table;
  for (auto frame = stack->frames.rbegin(); frame != stack->frames.rend(); ++frame) {
    const Frame& one = **frame;
    const std::string file = std::filesystem::path(one.line > 0 ? one.file : one.module).filename();
    table.add({one.function + (one.inlined ? " (inlined)" : ""),
               one.line > 0 ? fmt::format("{}:{}", file, one.line) : file, std::ssize(table.rows),
               std::int64_t{one.runtime ? 1 : 0}});
  }
  if (stack->cut_short) table.add({cut_short_name, "", std::ssize(table.rows), std::int64_t{1}});
  return table;
}

TableModel::Emphasis fade_runtime(const Table& frames, std::size_t row, std::size_t /*column*/) {
  return frames.at(row, "runtime") == Cell(std::int64_t{1}) ? TableModel::Emphasis::faint
                                                            : TableModel::Emphasis::none;
}

std::string describe_activity(const query::Activity& activity) {
  if (!activity.stack) return "";
  const std::string time =
      (activity.estimated ? "about " : "") + format_duration(static_cast<double>(activity.time_ns));
  if (!activity.awaited) return time + " on a CPU, with this stack";
  return fmt::format("{} in {}: {}", time, format_count_of(std::ssize(activity.waits), "wait"),
                     query::awaited_words(*activity.awaited));
}

}  // namespace

CulpritView::CulpritView(Spotlight& spotlight, const query::Outline& outline)
    : spotlight_(spotlight),
      outline_(outline),
      chain_row_(row_in(nullptr, {6, 0, 6, 0})),
      doing_(new Label("", "small", "muted")),
      frames_(new CostTable("Stack", {.key_columns = {"level"}, .emphasis = fade_runtime},
                            CostTable::Kind::ranking)) {
  doing_->setObjectName("doing");
  doing_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
  frames_->setObjectName("stack");
  frames_->setSortingEnabled(false);
  frames_->horizontalHeader()->hide();
  frames_->setMinimumHeight(30);
  frames_->setAccessibleDescription("Enter or a double click opens the line in your editor");
  setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
  chain_row_->addSpacing(8);
  chain_row_->addWidget(doing_, 1);
  QBoxLayout* layout = column_in(this, {}, 2);
  layout->addLayout(chain_row_);
  layout->addWidget(frames_, 1);
  connect(frames_, &CostTable::activated, this,
          [this](const QModelIndex& index) { open_frame(index.row()); });
}

std::vector<CulpritView::Link> CulpritView::chain_of(const query::Explanation& call) const {
  const query::Culprit& culprit = call.culprit;
  std::vector<Link> chain{
      {call.call.outlier.thread, "", shown(describe_activity(culprit.activity)), culprit.activity.stack}};
  const query::Activity* waiter = &culprit.activity;
  for (const query::HolderActivity& holder : culprit.holders) {
    const bool joins = waiter->awaited && waiter->awaited->kind == WaitKind::join;
    chain.push_back({holder.thread, joins ? "→ joins " : "→ held by ",
                     shown(holder.activity.stack ? describe_activity(holder.activity)
                                                 : "It " + query::holder_words(holder)),
                     holder.activity.stack});
    waiter = &holder.activity;
  }
  if (const std::optional<ThreadId> rival = culprit.rival ? culprit.rival->thread : std::nullopt)
    chain.push_back({*rival, "→ preempted by ", "It ran on that CPU meanwhile", nullptr});
  return chain;
}

bool CulpritView::show_call(const query::Explanation& call) {
  if (std::exchange(call_, call.call) != call.call) chosen_ = 0;
  chain_ = chain_of(call);
  chosen_ = std::min(chosen_, chain_.size() - 1);
  lay_out_chain();
  show_chosen();
  return chain_.size() > 1 || chain_.front().stack;
}

void CulpritView::lay_out_chain() {
  for (std::size_t place = buttons_.size(); place < chain_.size(); ++place) {
    QToolButton* button = buttons_.emplace_back(make_link(""));
    button->setObjectName(QString("chain_%1").arg(place));
    button->setCheckable(true);
    button->setToolTip("Go to this thread, and show its stack");
    chain_row_->insertWidget(static_cast<int>(place), button);
    connect(button, &QToolButton::clicked, this, [this, place] {
      chosen_ = place;
      show_chosen();
      spotlight_.visit_thread(chain_.at(place).thread);
    });
  }
  for (std::size_t place = 0; place < buttons_.size(); ++place) {
    buttons_[place]->setVisible(place < chain_.size());
    if (place < chain_.size())
      buttons_[place]->setText(chain_[place].relation +
                               without_mnemonics(title_of(outline_.thread(chain_[place].thread))));
  }
}

void CulpritView::show_chosen() {
  for (std::size_t place = 0; place < buttons_.size(); ++place) buttons_[place]->setChecked(place == chosen_);
  const Link& link = chain_.at(chosen_);
  doing_->setText(link.doing);
  doing_->setToolTip(as_tooltip(link.doing));
  frames_->show_table(table_of_frames(link.stack));
  const Frame* own = link.stack ? link.stack->own_frame() : nullptr;
  if (own == nullptr) return frames_->highlight(std::nullopt);
  const std::vector<FrameRef>& frames = link.stack->frames;
  const auto level = std::find_if(frames.rbegin(), frames.rend(),
                                  [own](const FrameRef& frame) { return frame.get() == own; }) -
                     frames.rbegin();
  frames_->highlight(static_cast<std::size_t>(level));
  // One frame of the runtime stays in sight above it, to say what it called.
  frames_->scrollTo(frames_->rows().index(static_cast<int>(std::max<std::ptrdiff_t>(level - 1, 0)), 0),
                    QAbstractItemView::PositionAtTop);
}

void CulpritView::open_frame(int row) {
  const StackRef stack = chain_.at(chosen_).stack;
  if (!stack || row < 0 || row >= std::ssize(stack->frames)) return;
  const Frame& frame = *stack->frames.rbegin()[row];
  if (!frame.file.empty()) open_in_editor(this, frame.file, frame.line);
}

}  // namespace cs::ui
