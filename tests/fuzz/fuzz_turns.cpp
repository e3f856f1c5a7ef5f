// The input is a row of turns, without its checksum. It is refused, or its turns can be written and read
// again.
#include "store/turn_rows.hpp"

#include <cstdlib>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace cs::store;
  std::vector<cs::Turn> turns;
  try {
    decode_turns(with_checksum(Bytes(data, data + size)), {},
                 [&](const cs::Turn& turn) { turns.push_back(turn); });
  } catch (const Malformed&) {
    return 0;
  }
  TurnWriter writer;
  for (const cs::Turn& turn : turns) writer.add(turn);
  std::vector<cs::Turn> again;
  for (const auto& [bucket, row] : writer.take_rows())
    decode_turns(row.data, {}, [&](const cs::Turn& turn) { again.push_back(turn); });
  const auto key = [](const cs::Turn& turn) {
    return std::tuple(turn.thread, turn.name, turn.pool, turn.start_ns, turn.duration_ns);
  };
  std::ranges::sort(turns, {}, key);
  std::ranges::sort(again, {}, key);
  if (again != turns) std::abort();
  return 0;
}
