#include "core/formula_preview.hpp"

#include "core/text.hpp"
#include "query/formula_preview.hpp"

#include <QPointer>

namespace cs::ui {

void FormulaPreview::ask(const Formula& formula, QObject& receiver, std::function<void(QString)> use) {
  readers_.figures.ask(
      Topic::formula_preview, Worker::Earlier::cancel,
      [formula, range = window_.figures()](SessionReader& reader) {
        try {
          return query::describe_formula(reader.session, formula, query::widen(reader.session, range));
        } catch (const formula::FormulaError& error) {
          return error.problem();
        }
      },
      [alive = QPointer(&receiver), use = std::move(use)](const std::string& text) {
        if (alive) use(shown(text));
      });
}

}  // namespace cs::ui
