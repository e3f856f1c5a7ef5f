// The tags on calls, and a list of each scope's keys. A row of tags has the times of its chunk, so the two
// are always kept or dropped together. store/chunk_tags.hpp has its form.
#include "store/streams/tags.hpp"

#include "store/cut.hpp"

namespace cs::store {
namespace {

class TagStream final : public StreamOf<TagRow> {
  [[nodiscard]] const char* name() const override { return "tags"; }
  [[nodiscard]] const char* schema() const override {
    return R"sql(
CREATE TABLE chunk_tags (
  chunk INTEGER PRIMARY KEY, from_ns INTEGER NOT NULL, to_ns INTEGER NOT NULL, data BLOB NOT NULL);
CREATE INDEX chunk_tags_by_time ON chunk_tags (from_ns, to_ns);
)sql";
  }

  [[nodiscard]] std::optional<GrowingTable> growing_table() const override {
    return GrowingTable{"chunk_tags"};
  }

  [[nodiscard]] Weight weigh_rows(std::span<const TagRow> rows) const override {
    return weigh_with(rows, &TagRow::data);
  }

  void write_rows(std::span<const TagRow> rows, const Commit& commit) const override {
    for (const TagRow& row : rows)
      commit.database.run("INSERT INTO chunk_tags VALUES (?, ?, ?, ?)", row.chunk, row.during.from,
                          row.during.to, row.data);
  }

  // Their calls go too, and are what is counted as lost.
  void lighten_rows(std::vector<TagRow>& rows, const Thinned& /*wanted*/,
                    Dropped& /*dropped*/) const override {
    rows.clear();
  }

  std::int64_t detail_bytes(Database& database, TimeRange range) const override {
    return database.integer(
        "SELECT total(length(data) + 50) FROM chunk_tags WHERE from_ns >= ? AND from_ns < ? AND to_ns > ?",
        Bucket::at(range.from).range().from, range.to, range.from);
  }

  void drop_detail(Database& database, TimeRange range) const override {
    database.run("DELETE FROM chunk_tags WHERE from_ns >= ?1 AND from_ns < ?2 AND to_ns <= ?2", range.from,
                 range.to);
  }

  Cutter cutter(Cut& cut) const override {
    return {.copy_with_call = [&cut, reader = TagReader(cut.session), chunk = std::int64_t{0}](
                                  CallPlace place, CallTrack& track) mutable {
      if (std::exchange(chunk, place.chunk) != place.chunk) reader.forget();
      // The text is valid and within its limit already, though its escapes may have made it longer.
      std::vector<KeyedTag> tags;
      TagWriter& writer = cut.builder.tags();
      for (Tag& tag : reader.of(place)) {
        const std::optional<TagKey> key = writer.key(tag.key);
        key ? writer.set(tags, {*key, std::move(tag.value)}) : writer.count_loss(TagLoss::too_many_keys);
      }
      writer.add(track, tags);
    }};
  }
};

class TagKeyStream final : public StreamOf<TagKeyRow> {
  [[nodiscard]] const char* name() const override { return "tag-keys"; }
  [[nodiscard]] const char* schema() const override {
    return "CREATE TABLE tag_keys (scope INTEGER, key TEXT, PRIMARY KEY (scope, key)) WITHOUT ROWID;";
  }

  [[nodiscard]] Weight weigh_rows(std::span<const TagKeyRow> rows) const override {
    return weigh_with(rows, &TagKeyRow::key);
  }

  void write_rows(std::span<const TagKeyRow> rows, const Commit& commit) const override {
    for (const TagKeyRow& row : rows)
      commit.database.run("INSERT INTO tag_keys VALUES (?, ?)", row.scope, row.key);
  }

  // The builder works them out again from the tags that are copied.
  Cutter cutter(Cut& /*cut*/) const override { return {}; }
};

}  // namespace

const Stream& stream_for(RowType<TagRow> /*type*/) {
  static const TagStream stream;
  return stream;
}

const Stream& stream_for(RowType<TagKeyRow> /*type*/) {
  static const TagKeyStream stream;
  return stream;
}

std::map<NameId, std::vector<std::string>> tag_keys(Session& session) {
  std::map<NameId, std::vector<std::string>> keys;
  if (!session.has_stream(stream_of<TagKeyRow>().name())) return keys;
  session.read([&](Database& database) {
    for (Query row = database.query("SELECT scope, key FROM tag_keys"); row.next();)
      keys[row.id<NameId>(0)].push_back(row.text(1));
  });
  return keys;
}

TagReader::TagReader(Session& session)
    : session_(session),
      any_(session.has_stream(stream_of<TagRow>().name()) && session.read([](Database& database) {
        return database.integer("SELECT EXISTS (SELECT * FROM chunk_tags)") != 0;
      })) {}

const ChunkTags& TagReader::of_chunk(std::int64_t chunk) {
  static const ChunkTags none;
  if (!any_) return none;
  if (const auto known = decoded_.find(chunk); known != decoded_.end()) return known->second;
  ChunkTags tags = session_.read([&](Database& database) {
    Query row = database.query("SELECT data FROM chunk_tags WHERE chunk = ?", chunk);
    return row.next() ? decode_chunk_tags(row.blob(0)) : ChunkTags();
  });
  return decoded_[chunk] = std::move(tags);
}

}  // namespace cs::store
