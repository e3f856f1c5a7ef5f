// The tags of the calls of one chunk, as a column for each key.
#pragma once

#include "model/tags.hpp"
#include "store/bytes.hpp"

namespace cs::store {

// Of one session, and of one call. What lies beyond is a loss.
inline constexpr std::size_t max_tag_keys = 512;
inline constexpr std::size_t max_tags_of_a_call = 32;

struct ChunkTags {
  struct Column {
    std::string key;
    std::vector<TagValue> values;         // no two are equal
    std::vector<std::uint32_t> calls;     // those that have the key, by their indexes in the chunk, in order
    std::vector<std::uint32_t> value_of;  // for each of those calls, an index in `values`

    bool operator==(const Column&) const = default;
  };
  std::vector<Column> columns;

  // In order of key.
  [[nodiscard]] Tags of(std::uint32_t call) const;
  bool operator==(const ChunkTags&) const = default;
};

Bytes encode(const ChunkTags& tags);
// Throws Malformed, and needs little memory whatever the bytes say.
ChunkTags decode_chunk_tags(ByteView bytes);

// The parts that other blobs share. Reading throws Malformed, also if there are more values than `room`,
// which it counts down.
void write_tag_text(std::string_view text, ByteWriter& out);
std::string read_tag_text(ByteReader& in);
Bytes encode_tag_values(const std::vector<TagValue>& values);
std::vector<TagValue> decode_tag_values(ByteView bytes, std::size_t& room);

}  // namespace cs::store
