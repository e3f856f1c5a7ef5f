// The notes that a user has put on moments.
#include "store/bounded.hpp"
#include "store/cut.hpp"
#include "store/edits.hpp"

namespace cs::store {
namespace {

class BookmarkStream final : public StreamOf<Bookmark> {
  [[nodiscard]] const char* name() const override { return "bookmarks"; }
  [[nodiscard]] const char* schema() const override {
    return R"sql(
CREATE TABLE bookmarks (time_ns INTEGER PRIMARY KEY, note TEXT NOT NULL);
)sql";
  }

  void write_rows(std::span<const Bookmark> rows, const Commit& commit) const override {
    for (const Bookmark& row : rows) add_bookmark(commit.database, row);
  }

  Cutter cutter(Cut& cut) const override {
    return {.finish = [&cut] {
      for (const Bookmark& row : cut.session.bookmarks()) {
        if (cut.range.contains(row.time_ns))
          cut.builder.add_bookmark({row.time_ns - cut.origin_ns, row.note});
      }
    }};
  }
};

}  // namespace

const Stream& stream_for(RowType<Bookmark> /*type*/) {
  static const BookmarkStream stream;
  return stream;
}

std::vector<Bookmark> Session::bookmarks() {
  std::vector<Bookmark> bookmarks;
  for (Query row = database_->query("SELECT time_ns, note FROM bookmarks"); row.next();)
    bookmarks.push_back({guard([&] { return bounded(row, 0); }), row.text(1)});
  return bookmarks;
}

}  // namespace cs::store
