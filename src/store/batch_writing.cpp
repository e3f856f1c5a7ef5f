#include "store/batch_writing.hpp"

#include "store/edits.hpp"

namespace cs::store {

void write_batch(const Batch& batch, const Commit& commit) {
  for (const Stream* stream : all_streams()) stream->write(batch, commit);
  for (const Thinned& thinned : batch.thinned) add_thinned(commit.database, thinned);
  commit.database.run("UPDATE progress SET end_ns = ?, sealed_ns = ?, calls = calls + ?, events = events + ?",
                      batch.end_ns, batch.sealed_ns, batch.calls, batch.events);
}

}  // namespace cs::store
