#pragma once

#include "store/stream.hpp"

namespace cs::store {

// Writes the rows of every stream, and moves the session's progress on to the end of the batch.
void write_batch(const Batch& batch, const Commit& commit);

}  // namespace cs::store
