// How much of each kind has been lost. A row is a count to add.
#include "model/losses.hpp"
#include "store/bounded.hpp"
#include "store/cut.hpp"
#include "store/edits.hpp"

namespace cs::store {
namespace {

class LossStream final : public StreamOf<Loss> {
  [[nodiscard]] const char* name() const override { return "losses"; }
  [[nodiscard]] const char* schema() const override {
    return R"sql(
CREATE TABLE loss_counts (kind TEXT PRIMARY KEY, count INTEGER NOT NULL, detail TEXT NOT NULL) WITHOUT ROWID;
)sql";
  }

  void write_rows(std::span<const Loss> rows, const Commit& commit) const override {
    for (const Loss& row : rows) add_loss(commit.database, row);
  }

  void lighten_rows(std::vector<Loss>& rows, const Thinned& /*wanted*/, Dropped& /*dropped*/) const override {
    join_by(
        rows, [](const Loss& row) { return row.kind; },
        [](Loss& sum, const Loss& more) { sum.count += more.count; });
  }

  // A loss has no time. Folded calls do, so the excerpt counts its own.
  Cutter cutter(Cut& cut) const override {
    return {.finish = [&cut] {
      for (const Loss& row : cut.session.losses()) {
        if (row.kind != losses::folded_calls)
          cut.builder.add_loss(row.kind, row.count,
                               "in the whole session that this was cut from: " + row.detail);
      }
    }};
  }
};

}  // namespace

const Stream& stream_for(RowType<Loss> /*type*/) {
  static const LossStream stream;
  return stream;
}

std::vector<Loss> Session::losses() {
  std::vector<Loss> losses;
  for (Query row = database_->query("SELECT kind, count, detail FROM loss_counts"); row.next();) {
    losses.push_back({row.text(0), guard([&] { return bounded(row, 1); }), row.text(2)});
  }
  return losses;
}

}  // namespace cs::store
