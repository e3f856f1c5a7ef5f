#include "widgets/filter_bar.hpp"

#include "core/text.hpp"
#include "widgets/chip_row.hpp"
#include "widgets/parts.hpp"

namespace cs::ui {

FilterBar::FilterBar(TagChoice& tags) {
  setObjectName("filter_bar");
  setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Fixed);
  auto* chips = new ChipRow("filter_chips", 1);
  QToolButton* clear = make_link("Clear the filter", "accent");
  clear->setObjectName("clear_filter");
  clear->setProperty("scale", "small");
  QBoxLayout* layout = row_in(this, {10, 0, 6, 0}, 8);
  layout->addWidget(new Label("Below, only calls with", "small"));
  layout->addWidget(chips, 1);
  layout->addWidget(new Label("The timeline shows all calls.", "small", "muted"));
  layout->addWidget(clear);

  connect(chips, &ChipRow::clicked, &tags, &TagChoice::remove);
  connect(clear, &QToolButton::clicked, &tags, &TagChoice::clear_filter);
  connect(&tags, &TagChoice::filter_changed, this, [this, chips, &tags] {
    std::vector<ChipRow::Chip> all;
    for (const TagCondition& condition : tags.filter())
      all.push_back({shown(condition.text()), condition, true});
    chips->show_chips(std::move(all));
    setVisible(!tags.filter().empty());
  });
  hide();
}

}  // namespace cs::ui
