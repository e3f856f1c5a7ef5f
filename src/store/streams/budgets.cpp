// The budgets that are saved with the session.
#include "store/cut.hpp"
#include "store/edits.hpp"

namespace cs::store {
namespace {

class BudgetStream final : public StreamOf<BudgetRow> {
  [[nodiscard]] const char* name() const override { return "budgets"; }
  [[nodiscard]] const char* schema() const override {
    return R"sql(
CREATE TABLE budgets (text TEXT NOT NULL UNIQUE);
)sql";
  }

  void write_rows(std::span<const BudgetRow> rows, const Commit& commit) const override {
    for (const BudgetRow& row : rows) add_budget(commit.database, row.text);
  }

  Cutter cutter(Cut& cut) const override {
    return {.start = [&cut] {
      for (const std::string& budget : cut.session.budgets()) cut.builder.add_budget(budget);
    }};
  }
};

}  // namespace

const Stream& stream_for(RowType<BudgetRow> /*type*/) {
  static const BudgetStream stream;
  return stream;
}

std::vector<std::string> Session::budgets() {
  std::vector<std::string> texts;
  for (Query row = database_->query("SELECT text FROM budgets ORDER BY rowid"); row.next();)
    texts.push_back(row.text(0));
  return texts;
}

}  // namespace cs::store
