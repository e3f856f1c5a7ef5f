// A record is its length and then its tags, each a TagHeader and any text. Only this process reads it, so it
// holds values as memory does.
#include "import/waiting_tags.hpp"

#include <bit>
#include <cstring>

namespace cs::importing {
namespace {

using RecordLength = std::uint32_t;

struct TagHeader {
  enum class Kind : std::uint32_t { integer, real, text };

  store::TagKey key{};
  Kind kind = Kind::integer;
  std::int64_t word = 0;  // an integer, the bits of a double, or the length of the text that follows
};

TagHeader header_of(const store::KeyedTag& tag) {
  if (const auto* integer = std::get_if<std::int64_t>(&tag.value))
    return {tag.key, TagHeader::Kind::integer, *integer};
  if (const auto* real = std::get_if<double>(&tag.value))
    return {tag.key, TagHeader::Kind::real, std::bit_cast<std::int64_t>(*real)};
  return {tag.key, TagHeader::Kind::text, std::ssize(std::get<std::string>(tag.value))};
}

// Takes the tag that `record` starts with.
store::KeyedTag take_tag(std::string_view& record) {
  TagHeader header;
  std::memcpy(&header, record.data(), sizeof header);
  record.remove_prefix(sizeof header);
  if (header.kind == TagHeader::Kind::integer) return {header.key, header.word};
  if (header.kind == TagHeader::Kind::real) return {header.key, std::bit_cast<double>(header.word)};
  const std::string_view text = record.substr(0, static_cast<std::size_t>(header.word));
  record.remove_prefix(text.size());
  return {header.key, std::string(text)};
}

}  // namespace

TagsPlace WaitingTags::keep(std::span<const store::KeyedTag> tags) {
  if (tags.empty()) return TagsPlace::none;
  record_.resize(sizeof(RecordLength));
  for (const store::KeyedTag& tag : tags) {
    const TagHeader header = header_of(tag);
    record_.append(reinterpret_cast<const char*>(&header), sizeof header);
    if (const auto* text = std::get_if<std::string>(&tag.value)) record_ += *text;
  }
  const auto length = static_cast<RecordLength>(record_.size() - sizeof(RecordLength));
  std::memcpy(record_.data(), &length, sizeof length);
  // The place is that of the first tag, so it is never 0.
  return TagsPlace{file_.append(std::as_bytes(std::span(record_))) + sizeof length};
}

std::size_t WaitingTags::load(TagsPlace place) {
  const auto offset = static_cast<std::size_t>(place);
  RecordLength length = 0;
  file_.read(offset - sizeof length, std::as_writable_bytes(std::span(&length, 1)));
  record_.resize(length);
  file_.read(offset, std::as_writable_bytes(std::span(record_)));
  for (std::string_view rest = record_; !rest.empty();) writer_.set(tags_, take_tag(rest));
  return length;
}

TagsPlace WaitingTags::merge(TagsPlace earlier, TagsPlace later) {
  if (earlier == TagsPlace::none) return later;
  if (later == TagsPlace::none) return earlier;
  tags_.clear();
  load(earlier);
  load(later);
  return keep(tags_);
}

void WaitingTags::give(TagsPlace place, store::CallTrack& track) {
  tags_.clear();
  const std::size_t bytes = load(place);
  writer_.add(track, tags_);
  session_.count_tag_bytes(bytes);
}

}  // namespace cs::importing
