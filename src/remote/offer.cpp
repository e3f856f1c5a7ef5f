#include "remote/offer.hpp"

namespace cs::remote {
namespace {

std::vector<std::string> texts_of(store::Query rows) {
  std::vector<std::string> texts;
  while (rows.next()) texts.push_back(rows.text(0));
  return texts;
}

}  // namespace

Offer Offer::of(Database& session) {
  std::error_code ignored;
  return {
      std::filesystem::weakly_canonical(session.path(), ignored), session.integer("PRAGMA user_version"),
      texts_of(session.query("SELECT sql FROM sqlite_schema WHERE type != 'trigger'"
                             " AND substr(name, 1, 7) != 'sqlite_' ORDER BY rowid")),
      texts_of(session.query(
          "SELECT key || '=' || quote(value) FROM info WHERE key IN ('start_time', 'origin_ns', 'command',"
          " 'pid', 'imported_from', 'excerpt_from_ns') ORDER BY key")),
      std::max<Nanos>(session.integer("SELECT end_ns FROM progress"), 0)};
}

Message Offer::message() const {
  ByteWriter writer;
  write_text(writer, path);
  writer.count(format_version);
  write_texts(writer, schema);
  write_texts(writer, identity);
  writer.count(end_ns);
  return {Kind::offer, writer.take()};
}

Offer Offer::read(const Message& message) {
  ByteReader reader(message.body);
  return {read_text(reader), reader.count(), read_texts(reader), read_texts(reader), reader.count()};
}

Message StepEnd::message() const {
  ByteWriter writer;
  write_flag(writer, ends_round);
  write_flag(writer, is_last);
  writer.count(far_end_ns);
  writer.count(far_size_bytes);
  return {Kind::step_end, writer.take()};
}

StepEnd StepEnd::read(const Message& message) {
  ByteReader reader(message.body);
  return {read_flag(reader), read_flag(reader), reader.count(), reader.count()};
}

}  // namespace cs::remote
