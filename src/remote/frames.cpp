#include "remote/frames.hpp"

#include <xxhash.h>
#include <zstd.h>

namespace cs::remote {
namespace {

constexpr int window_bits = 22;
constexpr std::size_t usual_frame_bytes = 1 << 20;
// SQLite lets one value have 64 MiB.
constexpr std::size_t largest_frame_bytes = 80 << 20;

struct FrameHeader {
  std::uint32_t packed_bytes = 0;
  std::uint32_t plain_bytes = 0;
  std::uint32_t body_checksum = 0;
  // Without it, a garbled size would have the reader wait for bytes that never come.
  std::uint32_t own_checksum = 0;

  [[nodiscard]] std::uint32_t checksum(std::uint64_t frame_number) const {
    return static_cast<std::uint32_t>(
        XXH3_64bits_withSeed(this, offsetof(FrameHeader, own_checksum), frame_number));
  }
};

std::uint32_t checksum_of(ByteView body) {
  return static_cast<std::uint32_t>(XXH3_64bits(body.data(), body.size()));
}

}  // namespace

FrameWriter::FrameWriter() : compressor_(ZSTD_createCCtx(), ZSTD_freeCCtx) {
  ZSTD_CCtx_setParameter(compressor_.get(), ZSTD_c_windowLog, window_bits);
}

void FrameWriter::add(const Message& message) {
  open_frame_.natural(static_cast<std::uint64_t>(message.kind));
  open_frame_.natural(message.body.size());
  open_frame_.raw(message.body);
  if (open_frame_.bytes().size() >= usual_frame_bytes) close_frame();
}

Bytes FrameWriter::take() {
  if (!open_frame_.bytes().empty()) close_frame();
  return frames_.take();
}

void FrameWriter::close_frame() {
  const Bytes plain = open_frame_.take();
  Bytes packed(ZSTD_compressBound(plain.size()));
  ZSTD_inBuffer from{plain.data(), plain.size(), 0};
  ZSTD_outBuffer to{packed.data(), packed.size(), 0};
  if (plain.size() > largest_frame_bytes ||
      ZSTD_compressStream2(compressor_.get(), &to, &from, ZSTD_e_flush) != 0)
    throw Error("cannot send a message of {} bytes", plain.size());
  packed.resize(to.pos);
  FrameHeader header{static_cast<std::uint32_t>(packed.size()), static_cast<std::uint32_t>(plain.size()),
                     checksum_of(packed)};
  header.own_checksum = header.checksum(frame_count_++);
  frames_.raw({reinterpret_cast<const std::uint8_t*>(&header), sizeof header});
  frames_.raw(packed);
}

FrameReader::FrameReader() : decompressor_(ZSTD_createDCtx(), ZSTD_freeDCtx) {
  ZSTD_DCtx_setParameter(decompressor_.get(), ZSTD_d_windowLogMax, window_bits);
}

void FrameReader::add(ByteView bytes) { unread_.insert(unread_.end(), bytes.begin(), bytes.end()); }

std::optional<Message> FrameReader::next() {
  while (rest_of_frame_.empty()) {
    if (!read_frame()) return std::nullopt;
  }
  const auto kind = static_cast<Kind>(rest_of_frame_.natural_up_to(UINT8_MAX));
  const ByteView body = rest_of_frame_.raw(rest_of_frame_.length());
  return Message{kind, {body.begin(), body.end()}};
}

bool FrameReader::read_frame() {
  FrameHeader header;
  if (unread_.size() < sizeof header) return false;
  std::memcpy(&header, unread_.data(), sizeof header);
  if (header.own_checksum != header.checksum(frame_count_)) throw Malformed("a checksum is wrong");
  if (header.plain_bytes > largest_frame_bytes ||
      header.packed_bytes > ZSTD_compressBound(header.plain_bytes))
    throw Malformed("a frame is too large");
  if (unread_.size() < sizeof header + header.packed_bytes) return false;
  const ByteView packed = ByteView(unread_).subspan(sizeof header, header.packed_bytes);
  if (header.body_checksum != checksum_of(packed)) throw Malformed("a checksum is wrong");

  rest_of_frame_ = ByteReader({});
  frame_.resize(header.plain_bytes);
  ZSTD_inBuffer from{packed.data(), packed.size(), 0};
  ZSTD_outBuffer to{frame_.data(), frame_.size(), 0};
  if (ZSTD_isError(ZSTD_decompressStream(decompressor_.get(), &to, &from)) != 0 || from.pos != from.size ||
      to.pos != to.size)
    throw Malformed("a frame cannot be decompressed");
  rest_of_frame_ = ByteReader(frame_);
  unread_.erase(unread_.begin(),
                unread_.begin() + static_cast<std::ptrdiff_t>(sizeof header + packed.size()));
  ++frame_count_;
  return true;
}

}  // namespace cs::remote
