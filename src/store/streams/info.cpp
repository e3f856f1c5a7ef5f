// Facts about the session, such as its command line. A later value of a key replaces an earlier one.
#include "store/cut.hpp"
#include "store/edits.hpp"
#include "store/schema.hpp"

namespace cs::store {
namespace {

class InfoStream final : public StreamOf<InfoRow> {
  [[nodiscard]] const char* name() const override { return "info"; }
  [[nodiscard]] const char* schema() const override {
    return R"sql(
CREATE TABLE info (key TEXT NOT NULL UNIQUE, value);
)sql";
  }

  void write_rows(std::span<const InfoRow> rows, const Commit& commit) const override {
    for (const InfoRow& row : rows) set_info(commit.database, row.key, row.value);
  }

  Cutter cutter(Cut& cut) const override {
    return {.start = [&cut] {
      for (const auto& [key, value] : cut.session.info()) cut.builder.set_info(key, value);
      cut.builder.set_info("excerpt_from_ns", cut.origin_ns);
      cut.builder.set_info(info_key::excerpt_lead_in_ns, cut.range.from - cut.origin_ns);
    }};
  }
};

}  // namespace

const Stream& stream_for(RowType<InfoRow> /*type*/) {
  static const InfoStream stream;
  return stream;
}

std::vector<std::pair<std::string, Cell>> Session::info() {
  std::vector<std::pair<std::string, Cell>> entries;
  for (Query row = database_->query("SELECT key, value FROM info ORDER BY rowid"); row.next();) {
    entries.emplace_back(row.text(0), row.cell(1));
  }
  return entries;
}

Cell Session::info(const char* key) {
  Query row = database_->query("SELECT value FROM info WHERE key = ?", key);
  return row.next() ? row.cell(0) : Cell();
}

}  // namespace cs::store
