// What the two machines say to each other. docs/architecture.md tells the order in which they say it.
#pragma once

#include "store/bytes.hpp"

namespace cs::remote {

using store::ByteReader;
using store::Bytes;
using store::ByteView;
using store::ByteWriter;
using store::Malformed;

// The far side prints this before anything else. A shell profile may have printed before it.
inline constexpr std::string_view greeting = "\x01\x02 cyclescope agent 1\n";

// The numbers never change, since the two machines may have different releases. The near side passes over a
// kind that it does not know, the far side refuses one, and both ignore what follows the fields they know.
enum class Kind : std::uint8_t {
  // From the near side.
  ask = 1,       // a question and its words
  fetch = 2,     // a session's path, and whether to follow it
  holdings = 3,  // a table's name, and segments that the copy has of it
  send = 4,      // there are no more holdings
  start = 5,     // a recording's id, and its options
  watch = 6,     // a recording's id, and where to go on in its journal
  order = 7,     // an Order
  seen = 8,      // how far the journal has been dealt with
  forget = 9,    // the recording's end has arrived

  // From the far side.
  heartbeat = 32,  // the time since the first one
  refusal = 33,    // a message for the user
  answer = 34,     // a Table
  offer = 35,      // an Offer
  erase = 36,      // a table's name, and the first and last key to delete
  rows = 37,       // a table's name, and rows to put in it
  step_end = 38,   // a StepEnd
  news = 39,       // where the journal goes on, and one entry of it
};

struct Message {
  Kind kind{};
  Bytes body;
};

inline void write_text(ByteWriter& writer, std::string_view text) {
  writer.natural(text.size());
  writer.raw({reinterpret_cast<const std::uint8_t*>(text.data()), text.size()});
}

inline std::string read_text(ByteReader& reader) {
  const ByteView bytes = reader.raw(reader.length());
  return {bytes.begin(), bytes.end()};
}

inline void write_texts(ByteWriter& writer, std::span<const std::string> texts) {
  writer.natural(texts.size());
  for (const std::string& text : texts) write_text(writer, text);
}

inline std::vector<std::string> read_texts(ByteReader& reader) {
  constexpr std::uint64_t most_texts = 1 << 20;
  std::vector<std::string> texts;
  for (std::uint64_t left = reader.natural_up_to(most_texts); left > 0; --left)
    texts.push_back(read_text(reader));
  return texts;
}

inline void write_flag(ByteWriter& writer, bool flag) { writer.natural(flag ? 1 : 0); }
inline bool read_flag(ByteReader& reader) { return reader.natural_up_to(1) == 1; }

inline Message text_message(Kind kind, std::string_view text) {
  ByteWriter writer;
  write_text(writer, text);
  return {kind, writer.take()};
}

}  // namespace cs::remote
