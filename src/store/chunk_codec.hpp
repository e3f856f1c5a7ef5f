#pragma once

#include "store/chunk.hpp"

namespace cs::store {

Bytes encode(const Chunk& chunk);

// Throws Malformed, and needs little memory whatever the bytes say.
Chunk decode_chunk(ByteView bytes);

}  // namespace cs::store
