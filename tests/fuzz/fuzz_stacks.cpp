// The input is what a row of stack samples or of waits holds, before compression. It is refused, or can be
// read and written again.
#include "store/stack_codec.hpp"

#include <cstdlib>

namespace {

using namespace cs::store;

template <typename Record>
void read_and_write(ByteView blob, std::vector<Record> (*decode)(ByteView, StackPool&)) {
  StackPool pool;
  std::vector<Record> records;
  try {
    records = decode(blob, pool);
  } catch (const Malformed&) {
    return;
  }
  std::size_t place = 0;
  for (std::span<const Record> rest = records; !rest.empty();) {
    for (const Record& again : decode(encode_some(rest), pool)) {
      const Record& first = records.at(place++);
      if (again.thread != first.thread || extent_of(again) != extent_of(first) ||
          again.stack->frames.size() != first.stack->frames.size())
        std::abort();
    }
  }
  if (place != records.size()) std::abort();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  ByteWriter stored;
  stored.natural(size);
  stored.natural(size);
  stored.raw({data, size});
  const Bytes blob = with_checksum(stored.take());
  read_and_write(blob, decode_stack_samples);
  read_and_write(blob, decode_waits);
  return 0;
}
