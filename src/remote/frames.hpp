// Messages as bytes. A frame holds some messages, and has checksums that also cover its place in the stream.
// All the frames are one zstd stream, so a row that is sent again costs next to nothing.
#pragma once

#include "remote/message.hpp"

struct ZSTD_CCtx_s;
struct ZSTD_DCtx_s;

namespace cs::remote {

class FrameWriter {
 public:
  FrameWriter();

  void add(const Message& message);
  // The frames of all that was added since the last time.
  Bytes take();

 private:
  void close_frame();

  std::unique_ptr<ZSTD_CCtx_s, std::size_t (*)(ZSTD_CCtx_s*)> compressor_;
  ByteWriter open_frame_;
  ByteWriter frames_;
  std::uint64_t frame_count_ = 0;
};

class FrameReader {
 public:
  FrameReader();

  void add(ByteView bytes);
  // Returns nothing until a whole frame is there. Throws Malformed.
  std::optional<Message> next();

 private:
  bool read_frame();

  std::unique_ptr<ZSTD_DCtx_s, std::size_t (*)(ZSTD_DCtx_s*)> decompressor_;
  Bytes unread_;
  Bytes frame_;
  ByteReader rest_of_frame_{{}};
  std::uint64_t frame_count_ = 0;
};

}  // namespace cs::remote
