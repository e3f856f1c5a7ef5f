// The input is a chunk without its checksum, which would stop nearly every change at the door.
#include "store/chunk_codec.hpp"

#include <cstdlib>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace cs;
  using namespace cs::store;
  Chunk chunk;
  try {
    chunk = decode_chunk(with_checksum(Bytes(data, data + size)));
    for_each_call(chunk, [&](const Call& call) {
      if (call.start_ns < 0 || call.self_ns < 0 || call.self_ns > call.duration_ns ||
          call.end_ns() < chunk.origin_ns)
        std::abort();
    });
    for_each_call_from(chunk, cursor_at(chunk, chunk.origin_ns + 100), end_of_time, Ignore());
  } catch (const Malformed&) {
    return 0;
  }
  if (decode_chunk(encode(chunk)) != chunk) std::abort();
  return 0;
}
