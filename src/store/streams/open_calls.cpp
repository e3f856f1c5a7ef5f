// Calls that have not ended. The running ones of a batch replace those of the batch before.
#include "store/bounded.hpp"
#include "store/cut.hpp"

namespace cs::store {
namespace {

class OpenCallStream final : public StreamOf<OpenCalls> {
  [[nodiscard]] const char* name() const override { return "open-calls"; }
  [[nodiscard]] const char* schema() const override {
    return R"sql(
CREATE TABLE open_calls (
  running INTEGER NOT NULL, name INTEGER NOT NULL, thread INTEGER NOT NULL, start_ns INTEGER NOT NULL,
  depth INTEGER NOT NULL, count INTEGER NOT NULL);
CREATE INDEX running_calls ON open_calls (running) WHERE running;
)sql";
  }

  void write_rows(std::span<const OpenCalls> rows, const Commit& commit) const override {
    commit.database.run("DELETE FROM open_calls WHERE running");
    for (const OpenCalls& row : rows) {
      commit.database.run("INSERT INTO open_calls VALUES (?, ?, ?, ?, ?, ?)", row.running, row.name,
                          row.thread, row.start_ns, row.depth, row.count);
    }
  }

  void append_rows(std::vector<OpenCalls>& rows, std::vector<OpenCalls>& later) const override {
    std::erase_if(rows, [](const OpenCalls& row) { return row.running; });
    StreamOf::append_rows(rows, later);
  }

  Cutter cutter(Cut& cut) const override {
    return {.finish = [&cut] {
      for (OpenCalls row : cut.session.open_calls()) {
        if (row.start_ns >= cut.range.to) continue;
        row.start_ns = std::max<Nanos>(row.start_ns - cut.origin_ns, 0);
        row.thread = cut.session.one_id_of(row.thread);
        cut.builder.add_unfinished(row);
      }
    }};
  }
};

}  // namespace

const Stream& stream_for(RowType<OpenCalls> /*type*/) {
  static const OpenCallStream stream;
  return stream;
}

std::vector<OpenCalls> Session::open_calls() {
  std::vector<OpenCalls> calls;
  for (Query row = database_->query("SELECT name, thread, start_ns, depth, count, running FROM open_calls");
       row.next();) {
    calls.push_back(guard([&] {
      return OpenCalls{row.id<NameId>(0), row.id<ThreadId>(1),
                       bounded(row, 2),   static_cast<std::uint32_t>(row.integer(3)),
                       bounded(row, 4),   row.integer(5) != 0};
    }));
  }
  return calls;
}

}  // namespace cs::store
