// The input is the tags of a chunk, without their checksum. They are refused, or can be read and written
// again.
#include "store/chunk_tags.hpp"

#include <cstdlib>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace cs::store;
  ChunkTags tags;
  try {
    tags = decode_chunk_tags(with_checksum(Bytes(data, data + size)));
  } catch (const Malformed&) {
    return 0;
  }
  for (std::uint32_t call = 0; call < 16; ++call) cs::json_cell(tags.of(call));
  if (decode_chunk_tags(encode(tags)) != tags) std::abort();
  return 0;
}
