// The threads. A row is a thread that is new or has changed.
#include "store/cut.hpp"

namespace cs::store {
namespace {

class ThreadStream final : public StreamOf<Thread> {
  [[nodiscard]] const char* name() const override { return "threads"; }
  [[nodiscard]] const char* schema() const override {
    return R"sql(
CREATE TABLE threads (
  id INTEGER PRIMARY KEY, pid INTEGER, tid INTEGER, name TEXT, watched INTEGER NOT NULL, version INTEGER NOT NULL);
CREATE INDEX threads_by_version ON threads (version);
)sql";
  }

  void write_rows(std::span<const Thread> rows, const Commit& commit) const override {
    for (const Thread& row : rows) {
      commit.database.run("REPLACE INTO threads VALUES (?, ?, ?, nullif(?, ''), ?, ?)", row.id, row.pid,
                          row.tid, row.name, row.watched, commit.version);
    }
  }

  Cutter cutter(Cut& cut) const override {
    return {.start = [&cut] {
      for (const Thread& row : cut.session.threads())
        cut.builder.add_thread(row.pid, row.tid, row.name, row.watched);
    }};
  }
};

}  // namespace

const Stream& stream_for(RowType<Thread> /*type*/) {
  static const ThreadStream stream;
  return stream;
}

}  // namespace cs::store
