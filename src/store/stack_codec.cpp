#include "store/stack_codec.hpp"

#include "base/text.hpp"
#include "store/planes.hpp"

namespace cs::store {
namespace {

constexpr std::size_t most_stack_records = 4096;
// A dictionary's size counts a text each time that it is used, as a reader's memory does. A blob ends once it
// is full, and what a reader accepts leaves room for one more record of the greatest size.
constexpr std::size_t full_dictionary_bytes = 4 << 20;
constexpr std::size_t largest_dictionary_bytes = 48 << 20;
constexpr std::size_t bytes_of_an_entry = 128;

template <typename... Flags>
std::uint64_t pack_flags(Flags... flags) {
  std::uint64_t packed = 0;
  unsigned place = 0;
  ((packed |= std::uint64_t{flags} << place++), ...);
  return packed;
}

template <typename... Flags>
void unpack_flags(ByteReader& in, Flags&... flags) {
  std::uint64_t packed = in.natural_up_to((1U << sizeof...(flags)) - 1);
  ((flags = (packed & 1U) != 0, packed >>= 1U), ...);
}

class DictionaryWriter {
 public:
  std::size_t text(std::string_view text) {
    text = text.substr(0, longest_stack_text);
    const auto [entry, added] = text_places_.try_emplace(text, text_sizes_.size());
    if (added) {
      const std::string valid = to_valid_utf8(text);
      texts_.natural(text_sizes_.emplace_back(valid.size()));
      texts_.raw({reinterpret_cast<const std::uint8_t*>(valid.data()), valid.size()});
      bytes_ += bytes_of_an_entry;
    }
    bytes_ += text_sizes_[entry->second];
    return entry->second;
  }

  std::size_t stack(const Stack& stack) {
    const auto [entry, added] = stack_places_.try_emplace(&stack, stack_places_.size());
    if (!added) return entry->second;
    const auto frames = std::span(stack.frames).last(std::min(stack.frames.size(), most_frames));
    stacks_.natural(pack_flags(stack.cut_short || frames.size() < stack.frames.size()));
    stacks_.natural(frames.size());
    for (const FrameRef& each : frames) {
      stacks_.natural(frame(*each));
      bytes_ += sizeof(FrameRef) + text_sizes_[function_places_[frame(*each)]];
    }
    bytes_ += bytes_of_an_entry;
    return entry->second;
  }

  [[nodiscard]] bool full() const { return bytes_ >= full_dictionary_bytes; }

  [[nodiscard]] Bytes blob(std::size_t count, const ByteWriter& records) const {
    ByteWriter plain;
    for (const auto& [size, part] : {std::pair{text_sizes_.size(), &texts_},
                                     {frame_places_.size(), &frames_},
                                     {stack_places_.size(), &stacks_},
                                     {count, &records}}) {
      plain.natural(size);
      plain.raw(part->bytes());
    }
    ByteWriter out;
    out.natural(plain.bytes().size());
    compress(plain.bytes(), out);
    return with_checksum(out.take());
  }

 private:
  std::size_t frame(const Frame& frame) {
    const auto [entry, added] = frame_places_.try_emplace(&frame, frame_places_.size());
    if (!added) return entry->second;
    frames_.natural(function_places_.emplace_back(text(frame.function)));
    frames_.natural(text(frame.module));
    frames_.natural(text(frame.file));
    frames_.natural(frame.line);
    frames_.natural(pack_flags(frame.named, frame.inlined, frame.runtime));
    bytes_ += bytes_of_an_entry;
    return entry->second;
  }

  std::unordered_map<std::string_view, std::size_t> text_places_;
  std::unordered_map<const Frame*, std::size_t> frame_places_;
  std::unordered_map<const Stack*, std::size_t> stack_places_;
  std::vector<std::size_t> text_sizes_;
  std::vector<std::size_t> function_places_;  // each frame's, among the texts
  ByteWriter texts_;
  ByteWriter frames_;
  ByteWriter stacks_;
  std::size_t bytes_ = 0;
};

class DictionaryReader {
 public:
  // Leaves `in` at the records.
  DictionaryReader(ByteReader& in, StackPool& pool) : in_(in) {
    for (std::size_t left = in.length(); left > 0; --left) {
      const ByteView bytes = in.raw(in.length());
      charge(bytes_of_an_entry);
      texts_.emplace_back(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    }
    for (std::size_t left = in.length(); left > 0; --left) {
      Frame frame{text(), text(), text(), in.word()};
      unpack_flags(in, frame.named, frame.inlined, frame.runtime);
      charge(bytes_of_an_entry);
      frames_.push_back(pool.frame(std::move(frame)));
    }
    for (std::size_t left = in.length(); left > 0; --left) {
      Stack stack;
      unpack_flags(in, stack.cut_short);
      stack.frames.resize(in.natural_up_to(most_frames));
      for (FrameRef& frame : stack.frames) {
        frame = pick(frames_);
        charge(sizeof(FrameRef) + frame->function.size());
      }
      charge(bytes_of_an_entry);
      stacks_.push_back(pool.stack(std::move(stack)));
    }
  }

  std::string text() {
    const std::string_view text = pick(texts_);
    charge(text.size());
    return std::string(text);
  }
  StackRef stack() { return pick(stacks_); }

 private:
  template <typename Entry>
  const Entry& pick(const std::vector<Entry>& entries) {
    const std::uint64_t place = in_.natural();
    if (place >= entries.size()) throw Malformed("a stack, a frame or a text is missing");
    return entries[place];
  }
  void charge(std::size_t bytes) {
    if ((bytes_ += bytes) > largest_dictionary_bytes) throw Malformed("its stacks are too large");
  }

  ByteReader& in_;
  std::vector<std::string_view> texts_;
  std::vector<FrameRef> frames_;
  std::vector<StackRef> stacks_;
  std::size_t bytes_ = 0;
};

Nanos read_time_up_to(ByteReader& in, Nanos most_ns) {
  return static_cast<Nanos>(in.natural_up_to(static_cast<std::uint64_t>(most_ns)));
}

// Each record starts with its thread, its end as a step from the one before, and its stack.
template <typename Record, typename WriteRest>
Bytes encode_stack_records(std::span<const Record>& rest, WriteRest write_rest) {
  DictionaryWriter dictionary;
  ByteWriter out;
  std::size_t count = 0;
  for (Nanos last_ns = 0; count < std::min(rest.size(), most_stack_records) && !dictionary.full(); ++count) {
    const Record& record = rest[count];
    const Nanos end_ns = extent_of(record).to;
    out.natural(index_of(record.thread));
    out.integer(end_ns - std::exchange(last_ns, end_ns));
    out.natural(dictionary.stack(*record.stack));
    write_rest(record, dictionary, out);
  }
  rest = rest.subspan(count);
  return dictionary.blob(count, out);
}

template <typename Record, typename ReadRest>
std::vector<Record> decode_stack_records(ByteView blob, StackPool& pool, ReadRest read_rest) {
  ByteReader packed(verified(blob));
  Bytes plain(packed.natural_up_to(largest_dictionary_bytes));
  decompress(packed, plain);
  ByteReader in(plain);
  DictionaryReader dictionary(in, pool);
  std::vector<Record> records(in.natural_up_to(most_stack_records));
  Nanos end_ns = 0;
  for (Record& record : records) {
    record.thread = ThreadId{in.word()};
    const Nanos step_ns = in.integer();
    if (step_ns < -end_ns || step_ns > end_of_time - end_ns)
      throw Malformed("a stack's time is out of range");
    record.stack = dictionary.stack();
    read_rest(record, end_ns += step_ns, dictionary, in);
  }
  return records;
}

void write_wait(const Wait& wait, DictionaryWriter& dictionary, ByteWriter& out) {
  out.count(wait.during.length());
  out.natural(index_of(wait.awaited.kind));
  out.natural(dictionary.text(wait.awaited.system_call));
  out.natural(dictionary.text(wait.awaited.object));
  out.count(wait.awake_ns);
  out.natural(pack_flags(wait.holder.has_value(), wait.queued_ns.has_value(), wait.idle, wait.estimated,
                         wait.has_timeout, wait.open));
  if (wait.queued_ns) out.count(*wait.queued_ns);
  if (!wait.holder) return;
  out.natural(index_of(wait.holder->thread));
  out.count(wait.holder->during.from - wait.during.from);
  out.count(wait.during.to - wait.holder->during.to);
}

void read_wait(Wait& wait, Nanos end_ns, DictionaryReader& dictionary, ByteReader& in) {
  const Nanos length_ns = read_time_up_to(in, end_ns);
  wait.during = {end_ns - length_ns, end_ns};
  wait.awaited = {static_cast<WaitKind>(in.natural_up_to(index_of(WaitKind::gil))), dictionary.text(),
                  dictionary.text()};
  wait.awake_ns = read_time_up_to(in, length_ns);
  bool held = false;
  bool queued = false;
  unpack_flags(in, held, queued, wait.idle, wait.estimated, wait.has_timeout, wait.open);
  if (queued) wait.queued_ns = read_time_up_to(in, length_ns);
  if (!held) return;
  const ThreadId holder{in.word()};
  const Nanos from_ns = wait.during.from + read_time_up_to(in, length_ns);
  wait.holder = {holder, {from_ns, end_ns - read_time_up_to(in, end_ns - from_ns)}};
}

template <typename Value, typename Equal>
std::shared_ptr<const Value> pooled(std::unordered_multimap<std::size_t, std::shared_ptr<const Value>>& pool,
                                    std::size_t hash, Value value, Equal equal) {
  for (auto [entry, end] = pool.equal_range(hash); entry != end; ++entry) {
    if (equal(*entry->second, value)) return entry->second;
  }
  return pool.emplace(hash, std::make_shared<const Value>(std::move(value)))->second;
}

}  // namespace

Bytes encode_some(std::span<const StackSample>& rest) {
  return encode_stack_records(rest, [](const StackSample& sample, DictionaryWriter& /*dictionary*/,
                                       ByteWriter& out) { out.count(sample.weight_ns); });
}

Bytes encode_some(std::span<const Wait>& rest) { return encode_stack_records(rest, write_wait); }

FrameRef StackPool::frame(Frame frame) {
  const std::size_t hash = std::hash<std::string>()(frame.function) + frame.line;
  return pooled(frames_, hash, std::move(frame), std::equal_to());
}

StackRef StackPool::stack(Stack stack) {
  std::size_t hash = 0;
  for (const FrameRef& frame : stack.frames) hash = hash * 1'000'003 + std::hash<FrameRef>()(frame);
  return pooled(stacks_, hash, std::move(stack), [](const Stack& a, const Stack& b) {
    return a.cut_short == b.cut_short && a.frames == b.frames;
  });
}

std::vector<StackSample> decode_stack_samples(ByteView blob, StackPool& pool) {
  return decode_stack_records<StackSample>(
      blob, pool, [](StackSample& sample, Nanos end_ns, DictionaryReader& /*dictionary*/, ByteReader& in) {
        sample.time_ns = end_ns;
        sample.weight_ns = read_time_up_to(in, end_ns);
      });
}

std::vector<Wait> decode_waits(ByteView blob, StackPool& pool) {
  return decode_stack_records<Wait>(blob, pool, read_wait);
}

}  // namespace cs::store
