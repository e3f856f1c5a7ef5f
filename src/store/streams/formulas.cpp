// The formulas that are saved with the session.
#include "store/cut.hpp"
#include "store/edits.hpp"

namespace cs::store {
namespace {

class FormulaStream final : public StreamOf<Formula> {
  [[nodiscard]] const char* name() const override { return "formulas"; }
  [[nodiscard]] const char* schema() const override {
    return R"sql(
CREATE TABLE formulas (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE, text TEXT NOT NULL);
)sql";
  }

  void write_rows(std::span<const Formula> rows, const Commit& commit) const override {
    for (const Formula& row : rows) add_formula(commit.database, row);
  }

  Cutter cutter(Cut& cut) const override {
    return {.start = [&cut] {
      for (const auto& [number, formula] : cut.session.formulas()) cut.builder.add_formula(formula);
    }};
  }
};

}  // namespace

const Stream& stream_for(RowType<Formula> /*type*/) {
  static const FormulaStream stream;
  return stream;
}

}  // namespace cs::store
