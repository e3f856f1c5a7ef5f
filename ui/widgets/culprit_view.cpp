#include "widgets/culprit_view.hpp"

#include "core/text.hpp"

namespace cs::ui {

CulpritView::CulpritView(Spotlight& spotlight, const query::Outline& outline)
    : spotlight_(spotlight), outline_(outline) {
  auto* content = new QWidget;
  row_ = row_in(content, {}, 6);
  setObjectName("chain");
  setWidget(content);
  content->setAutoFillBackground(false);
  viewport()->setAutoFillBackground(false);
  setWidgetResizable(true);
  setFocusPolicy(Qt::NoFocus);
  setVerticalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
}

void CulpritView::add_column() {
  constexpr int narrowest = 300;
  const std::size_t place = columns_.size();
  const ThreadColumn& column = columns_.emplace_back(
      ThreadColumn{new QWidget, make_link("", "accent"), new Label("", "small", "muted"), new StackView});
  column.whole->setMinimumWidth(narrowest);
  column.thread->setObjectName(QString("chain_%1").arg(place));
  column.thread->setToolTip("Go to this thread's lane");
  column.doing->setObjectName(QString("doing_%1").arg(place));
  column.doing->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
  column.doing->setContentsMargins(9, 0, 6, 2);
  column.stack->setObjectName(QString("stack_%1").arg(place));
  QBoxLayout* layout = column_in(column.whole);
  layout->addWidget(column.thread, 0, Qt::AlignLeft);
  layout->addWidget(column.doing);
  layout->addWidget(column.stack, 1);
  row_->addWidget(column.whole, 1);
  connect(column.thread, &QToolButton::clicked, this,
          [this, place] { spotlight_.visit_thread(chain_.at(place).thread); });
}

void CulpritView::show_chain(std::vector<query::ChainLink> chain) {
  chain_ = std::move(chain);
  while (columns_.size() < chain_.size()) add_column();
  for (std::size_t place = 0; place < columns_.size(); ++place) {
    const ThreadColumn& column = columns_[place];
    column.whole->setVisible(place < chain_.size());
    if (place >= chain_.size()) continue;
    const query::ChainLink& link = chain_[place];
    column.thread->setText((place == 0 ? "" : "→ " + shown(link.relation) + " ") +
                           without_mnemonics(title_of(outline_.thread(link.thread))));
    column.doing->setText(shown(link.doing));
    column.doing->setToolTip(as_tooltip(shown(link.doing)));
    column.stack->show_stack(link.stack);
  }
}

}  // namespace cs::ui
