#include "dialogs/add_dialog.hpp"

#include "dialogs/counter_picker.hpp"
#include "dialogs/formula_editor.hpp"
#include "store/edits.hpp"
#include "widgets/parts.hpp"

#include <QPushButton>
#include <QStackedWidget>
#include <QTabBar>

namespace cs::ui {

void ask_what_to_add(QWidget* parent, OutlineFeed& feed, FormulaPreview& preview,
                     record::Recording* recording, Addition first, const Formula& start) {
  QDialog dialog(parent);
  auto* tabs = new QTabBar;
  auto* pages = new QStackedWidget;
  auto* editor = new FormulaEditor(feed.outline(), preview, recording != nullptr, start);
  CounterPicker* picker = recording != nullptr && start.name.empty()
                              ? new CounterPicker(Machine(recording->options().host))
                              : nullptr;
  QPushButton* add = lay_out_dialog(dialog, picker != nullptr ? "Add a counter or a formula" : "Formula",
                                    {tabs, pages}, start.name.empty() ? "Add" : "Save");
  const auto refresh = [=] {
    pages->setCurrentIndex(tabs->currentIndex());
    add->setEnabled(pages->currentWidget() == editor ? editor->formula().has_value() : picker->is_valid());
  };
  if (picker != nullptr) {
    tabs->addTab("&Counter");
    pages->addWidget(picker);
    QObject::connect(picker, &CounterPicker::changed, &dialog, refresh);
    QObject::connect(picker, &CounterPicker::activated, add, &QPushButton::click);
  }
  tabs->addTab("&Formula");
  pages->addWidget(editor);
  tabs->setAccessibleName("What to add");
  tabs->setDrawBase(false);
  tabs->setExpanding(false);
  tabs->setVisible(picker != nullptr);
  tabs->setCurrentIndex(first == Addition::formula ? tabs->count() - 1 : 0);
  QObject::connect(editor, &FormulaEditor::changed, &dialog, refresh);
  QObject::connect(tabs, &QTabBar::currentChanged, &dialog, [=] {
    refresh();
    pages->currentWidget()->setFocus();
  });
  refresh();
  pages->currentWidget()->setFocus();
  dialog.resize(820, picker != nullptr ? 520 : 420);
  if (dialog.exec() != QDialog::Accepted) return;

  if (pages->currentWidget() == picker) return recording->add_counters(picker->chosen());
  const Formula formula = editor->formula().value();
  for (const std::string& name : editor->new_counters()) recording->add_counters(name);
  store::save_formula(feed.path(), formula);
  if (!start.name.empty() && start.name != formula.name) store::remove_formula(feed.path(), start.name);
  feed.reload();
}

}  // namespace cs::ui
