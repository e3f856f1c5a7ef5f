#include "store/chunk_tags.hpp"

#include "base/text.hpp"
#include "store/chunk.hpp"
#include "store/planes.hpp"

#include <cmath>
#include <numeric>

namespace cs::store {
namespace {

// Several times what a TagWriter lets one chunk have.
constexpr std::size_t max_value_bytes = 16U << 20U;
constexpr std::size_t max_values = 1U << 18U;

enum class ValueKind : std::uint8_t { integer, real, text };

}  // namespace

void write_tag_text(std::string_view text, ByteWriter& out) {
  out.natural(text.size());
  out.raw({reinterpret_cast<const std::uint8_t*>(text.data()), text.size()});
}

std::string read_tag_text(ByteReader& in) {
  const ByteView bytes = in.raw(in.length());
  return to_valid_utf8({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

// An integer is stored as its distance from the one before, since ids mostly count up.
Bytes encode_tag_values(const std::vector<TagValue>& values) {
  ByteWriter out;
  std::uint64_t previous = 0;
  for (const TagValue& value : values) {
    if (const auto* integer = std::get_if<std::int64_t>(&value)) {
      const auto bits = static_cast<std::uint64_t>(*integer);
      out.natural(index_of(ValueKind::integer));
      out.integer(static_cast<std::int64_t>(bits - std::exchange(previous, bits)));
    } else if (const auto* real = std::get_if<double>(&value)) {
      out.natural(index_of(ValueKind::real));
      out.real(*real);
    } else {
      out.natural(index_of(ValueKind::text));
      write_tag_text(std::get<std::string>(value), out);
    }
  }
  return out.take();
}

std::vector<TagValue> decode_tag_values(ByteView bytes, std::size_t& room) {
  std::vector<TagValue> values;
  std::uint64_t previous = 0;
  for (ByteReader in(bytes); !in.empty(); --room) {
    if (room == 0) throw Malformed("a chunk has too many values of tags");
    switch (static_cast<ValueKind>(in.natural_up_to(index_of(ValueKind::text)))) {
      case ValueKind::integer:
        values.emplace_back(static_cast<std::int64_t>(previous += static_cast<std::uint64_t>(in.integer())));
        break;
      case ValueKind::real: values.push_back(tag_value_of(in.real())); break;
      case ValueKind::text: values.emplace_back(read_tag_text(in)); break;
    }
  }
  return values;
}

Tags ChunkTags::of(std::uint32_t call) const {
  Tags tags;
  for (const Column& column : columns) {
    const auto found = std::ranges::lower_bound(column.calls, call);
    if (found != column.calls.end() && *found == call)
      tags.push_back(
          {column.key,
           column.values[column.value_of[static_cast<std::size_t>(found - column.calls.begin())]]});
  }
  std::ranges::sort(tags, {}, &Tag::key);
  return tags;
}

Bytes encode(const ChunkTags& tags) {
  ByteWriter out;
  out.natural(tags.columns.size());
  for (const ChunkTags::Column& column : tags.columns) {
    write_tag_text(column.key, out);
    const Bytes values = encode_tag_values(column.values);
    out.natural(values.size());
    compress(values, out);
    // The calls that were passed over before each, which is none at all if every call has the key.
    std::vector<std::uint32_t> skipped;
    skipped.reserve(column.calls.size());
    for (std::uint32_t next = 0; const std::uint32_t call : column.calls)
      skipped.push_back(call - std::exchange(next, call + 1));
    out.natural(skipped.size());
    write_planes(skipped, out);
    write_planes(column.value_of, out);
  }
  return with_checksum(out.take());
}

ChunkTags decode_chunk_tags(ByteView bytes) {
  ByteReader in(verified(bytes));
  ChunkTags tags;
  tags.columns.resize(in.natural_up_to(max_tag_keys));
  std::size_t bytes_left = max_value_bytes;
  std::size_t values_left = max_values;
  std::size_t tags_left = Chunk::max_ops * max_tags_of_a_call;
  for (ChunkTags::Column& column : tags.columns) {
    column.key = read_tag_text(in);
    Bytes values(in.natural_up_to(bytes_left));
    bytes_left -= values.size();
    decompress(in, values);
    column.values = decode_tag_values(values, values_left);
    const std::size_t count = in.natural_up_to(std::min(tags_left, Chunk::max_ops));
    tags_left -= count;
    column.calls = read_planes(in, count);
    column.value_of = read_planes(in, count);
    std::uint64_t next = 0;
    for (std::uint32_t& call : column.calls) {
      next += call;
      call = static_cast<std::uint32_t>(next++);
    }
    if (next > Chunk::max_ops || std::ranges::any_of(column.value_of, [&](std::uint32_t index) {
          return index >= column.values.size();
        }))
      throw Malformed("a tag refers to no call or no value");
  }
  return tags;
}

}  // namespace cs::store
