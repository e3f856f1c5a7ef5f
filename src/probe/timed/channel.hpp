// SPDX-License-Identifier: MIT
//
// A connection to the recorder. It lasts for one exchange, so the program never sees its descriptor.
#pragma once

#include <cstddef>
#include <cstdint>

namespace cyclescope::timed {

// Once anything has failed, so does all that follows, and the program goes on without the plans.
class Channel {
 public:
  // Keeps the recorder's address, since the program may change its environment. Returns false if it has none.
  static bool locate(const char* locator);
  static std::uint64_t token();

  Channel();
  ~Channel();
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;

  bool send(const void* bytes, std::size_t size);
  // `descriptor` gets one that came with the bytes.
  bool receive(void* bytes, std::size_t size, int* descriptor = nullptr);
  void close();

 private:
  bool fail(long result);

  long fd_ = -1;
};

}  // namespace cyclescope::timed
