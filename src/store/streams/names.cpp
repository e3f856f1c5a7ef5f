// The names of scopes, event types and stalls. A row is a name that is new or has changed.
#include "store/cut.hpp"
#include "store/schema.hpp"

namespace cs::store {
namespace {

class NameStream final : public StreamOf<Name> {
  [[nodiscard]] const char* name() const override { return "names"; }
  [[nodiscard]] const char* schema() const override {
    return R"sql(
CREATE TABLE names (
  id INTEGER PRIMARY KEY, kind TEXT NOT NULL, name TEXT NOT NULL, file TEXT, line INTEGER, thread INTEGER,
  version INTEGER NOT NULL, stall TEXT);
CREATE INDEX names_by_version ON names (version);
)sql";
  }

  [[nodiscard]] Weight weigh_rows(std::span<const Name> rows) const override {
    return weigh_with(rows, &Name::text);
  }

  void write_rows(std::span<const Name> rows, const Commit& commit) const override {
    for (const Name& row : rows) {
      commit.database.run(
          "REPLACE INTO names VALUES (?, ?, ?, nullif(?, ''), nullif(?, 0), ?, ?, nullif(?, ''))", row.id,
          name_kinds.at(index_of(row.kind)), row.text, row.file, row.line, row.thread, commit.version,
          row.stall ? stall_kinds.at(index_of(*row.stall)) : "");
    }
  }

  Cutter cutter(Cut& cut) const override {
    return {.start = [&cut] {
      for (Name row : cut.session.names()) {
        if (row.thread) row.thread = cut.session.one_id_of(*row.thread);
        cut.builder.add_name(std::move(row));
      }
    }};
  }
};

}  // namespace

const Stream& stream_for(RowType<Name> /*type*/) {
  static const NameStream stream;
  return stream;
}

}  // namespace cs::store
