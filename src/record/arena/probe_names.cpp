#include "record/arena/probe_names.hpp"

namespace cs::record {

Name ProbeNames::read(std::uint32_t id, layout::NameKind kind) const {
  if (id == layout::overflow_name) return {.text = "(too many names)"};
  layout::NameEntry entry{};
  const std::size_t offset = arena_.name_entries.at(id).load(std::memory_order_acquire) - 1U;
  if (offset + sizeof entry <= layout::name_text_bytes) {
    const char* bytes = arena_.name_text.data() + offset;
    std::memcpy(&entry, bytes, sizeof entry);
    if (entry.kind == kind &&
        std::max(entry.name_bytes, entry.file_bytes) <= cyclescope::detail::BoundedText::max_size &&
        offset + sizeof entry + entry.name_bytes + entry.file_bytes <= layout::name_text_bytes) {
      bytes += sizeof entry;
      return {.text = {bytes, entry.name_bytes},
              .file = {bytes + entry.name_bytes, entry.file_bytes},
              .line = entry.line};
    }
  }
  if (!tolerant_) throw Garbage();
  return {.text = "(unreadable name)"};
}

NameId ProbeNames::learn(std::vector<NameId>& known, std::uint32_t id, layout::NameKind kind) {
  const Name name = read(id, kind);
  if (id >= known.size()) known.resize(id + 1, unknown);
  return known[id] = builder_.name(kind == layout::NameKind::scope ? NameKind::scope : NameKind::event_type,
                                   name.text, name.file, name.line);
}

NameId ProbeNames::event_type(std::uint32_t id) {
  return id < event_types_.size() && event_types_[id] != unknown
             ? event_types_[id]
             : learn(event_types_, id, layout::NameKind::event);
}

const std::string& ProbeNames::value(std::uint32_t id) {
  const auto known = values_.find(id);
  return known != values_.end() ? known->second : values_[id] = read(id, layout::NameKind::value).text;
}

std::optional<store::TagKey> ProbeNames::tag_key(std::uint32_t id) {
  if (id == layout::overflow_name) return std::nullopt;
  if (const auto known = tag_keys_.find(id); known != tag_keys_.end()) return known->second;
  const std::optional<store::TagKey> key = builder_.tags().key(read(id, layout::NameKind::tag_key).text);
  return tag_keys_[id] = key;
}

}  // namespace cs::record
