// A small session with every kind of content, whose figures can be worked out by hand.
//
// It is 10 s long. 'frame' starts 1 ms into each tenth of a second, and lasts 1 ms longer than the 'decode'
// inside it. That takes 2 ms and 3 page faults, except in frames 10 and 80, where it also blocks for 28 ms.
// Each 'frame' has the tags 'number', 'rate' and 'kind', which is 'key' in those two and 'delta' in the rest.
// Each 'decode' has a stack sample of 0.5 ms, and those two wait for a file. 'worker' is idle from 7 s on.
// Each 'frame' starts a turn of its thread, which lasts 1 ms longer.
#pragma once

#include "store/batch.hpp"

#include <filesystem>

namespace cs::test {

void make_full_session(const std::filesystem::path& path);

// As --max-size would: drops the detail of its first 4 s but for frame 10, and coarsens most of them.
void thin_full_session(const std::filesystem::path& path);

// What `make_full_session` writes. With more frames, it goes on in the same way for longer. Subtotals take
// thousands of calls, and `burst_calls` gives 'worker' that many in frame 20.
std::vector<store::Batch> full_session_batches(int frames = 100, int burst_calls = 0);
void write_session(const std::filesystem::path& path, std::vector<store::Batch> batches);

}  // namespace cs::test
