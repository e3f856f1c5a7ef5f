#include "store/bytes.hpp"

#include <zlib.h>

namespace cs::store {
namespace {

std::uint32_t checksum_of(ByteView bytes) {
  return static_cast<std::uint32_t>(crc32_z(0, bytes.data(), bytes.size()));
}

}  // namespace

Bytes with_checksum(Bytes bytes) {
  const std::uint32_t checksum = checksum_of(bytes);
  for (unsigned shift = 0; shift < 32; shift += 8)
    bytes.push_back(static_cast<std::uint8_t>(checksum >> shift));
  return bytes;
}

ByteView verified(ByteView blob) {
  std::uint32_t checksum = 0;
  if (blob.size() >= sizeof checksum) {
    const ByteView bytes = blob.first(blob.size() - sizeof checksum);
    std::memcpy(&checksum, blob.data() + bytes.size(), sizeof checksum);
    if (checksum == checksum_of(bytes)) return bytes;
  }
  throw Malformed("a checksum does not match");
}

}  // namespace cs::store
