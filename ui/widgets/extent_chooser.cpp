#include "widgets/extent_chooser.hpp"

#include "core/text.hpp"

#include <QMenu>

namespace cs::ui {
namespace {

constexpr std::array<std::pair<Extent, const char*>, 4> named_extents{{{Extent::call, "of_call"},
                                                                       {Extent::tail, "of_tail"},
                                                                       {Extent::subject, "of_subject"},
                                                                       {Extent::range, "of_range"}}};

template <typename Show>
void keep_showing(const ProfileChoice& choice, QObject* widget, Show show) {
  for (const auto signal : {&ProfileChoice::changed, &ProfileChoice::settled})
    QObject::connect(&choice, signal, widget, show);
  show();
}

QString capitalised(QString words) { return words.replace(0, 1, words.front().toUpper()); }

}  // namespace

QToolButton* make_segment(const char* name) {
  QToolButton* segment = make_link("");
  segment->setObjectName(name);
  segment->setProperty("type", "segment");
  segment->setCheckable(true);
  return segment;
}

QWidget* make_extent_row(ProfileChoice& choice) {
  auto* row = new QWidget;
  QBoxLayout* layout = row_in(row, {4, 0, 0, 0}, 4);
  layout->addWidget(new Label("Flame graph", "heading"));
  layout->addSpacing(8);
  for (const auto& [extent, name] : named_extents) {
    QToolButton* link = make_segment(name);
    layout->addWidget(link);
    QObject::connect(link, &QToolButton::clicked, &choice,
                     [&choice, which = extent] { choice.choose(which); });
    keep_showing(choice, link, [&choice, link, which = extent] {
      link->setText(choice.title(which));
      link->setToolTip(as_tooltip(capitalised(choice.describe(which))));
      link->setEnabled(choice.offers(which));
      link->setChecked(choice.extent() == which);
    });
  }
  return row;
}

QToolButton* make_extent_menu(ProfileChoice& choice) {
  QToolButton* link = make_link("", "accent");
  link->setObjectName("extent");
  link->setProperty("scale", "small");
  link->setPopupMode(QToolButton::InstantPopup);
  auto* menu = new QMenu(link);
  link->setMenu(menu);
  const auto words = [&choice, link](Extent extent, int width) {
    return without_mnemonics(
        link->fontMetrics().elidedText(capitalised(choice.describe(extent)), Qt::ElideMiddle, width));
  };
  for (const auto& [extent, name] : named_extents) {
    QAction* action = menu->addAction("");
    action->setObjectName(name);
    action->setCheckable(true);
    QObject::connect(action, &QAction::triggered, &choice,
                     [&choice, which = extent] { choice.choose(which); });
    keep_showing(choice, action, [&choice, action, words, which = extent] {
      action->setText(words(which, 500));
      action->setVisible(choice.offers(which));
      action->setChecked(choice.extent() == which);
    });
  }
  menu->addSeparator();
  QAction* idle = menu->addAction("With idle waits");
  idle->setObjectName("with_idle");
  idle->setCheckable(true);
  QObject::connect(idle, &QAction::triggered, &choice, &ProfileChoice::show_idle);
  keep_showing(choice, link, [&choice, link, idle, words] {
    link->setText(words(choice.extent(), 210) + " ▾");
    idle->setChecked(choice.with_idle());
  });
  return link;
}

}  // namespace cs::ui
