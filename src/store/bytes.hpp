// The numbers inside blobs: LEB128 integers, zigzag for signed ones, and little-endian doubles.
#pragma once

#include "base/error.hpp"
#include "store/sqlite.hpp"

#include <bit>
#include <cstring>
#include <utility>

namespace cs::store {

static_assert(std::endian::native == std::endian::little);

// A blob that is not what a writer wrote. The reader adds the file's name.
struct Malformed : Error {
  using Error::Error;
};

// SQLite does not notice a changed byte inside a value, so every blob ends in a CRC-32.
Bytes with_checksum(Bytes bytes);
ByteView verified(ByteView blob);

class ByteWriter {
 public:
  void natural(std::uint64_t value) {
    for (; value >= 0x80; value >>= 7U) bytes_.push_back(static_cast<std::uint8_t>(value | 0x80U));
    bytes_.push_back(static_cast<std::uint8_t>(value));
  }
  void count(std::int64_t value) { natural(static_cast<std::uint64_t>(value)); }
  void integer(std::int64_t value) {
    natural(static_cast<std::uint64_t>(value) << 1U ^ static_cast<std::uint64_t>(value >> 63));
  }
  void real(double value) { raw({reinterpret_cast<const std::uint8_t*>(&value), sizeof value}); }
  void raw(ByteView bytes) { bytes_.insert(bytes_.end(), bytes.begin(), bytes.end()); }

  [[nodiscard]] const Bytes& bytes() const { return bytes_; }
  Bytes take() { return std::exchange(bytes_, {}); }

 private:
  Bytes bytes_;
};

class ByteReader {
 public:
  explicit ByteReader(ByteView bytes) : rest_(bytes) {}

  std::uint64_t natural() {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && !rest_.empty(); shift += 7) {
      const std::uint8_t byte = rest_.front();
      rest_ = rest_.subspan(1);
      value |= std::uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return value;
    }
    throw Malformed("a number is cut off");
  }

  std::uint64_t natural_up_to(std::uint64_t limit) {
    const std::uint64_t value = natural();
    if (value > limit) throw Malformed("a number is out of range");
    return value;
  }

  // A count or a duration, small enough that sums of them do not overflow.
  std::int64_t count() { return static_cast<std::int64_t>(natural_up_to(std::uint64_t{1} << 61U)); }

  std::uint32_t word() { return static_cast<std::uint32_t>(natural_up_to(UINT32_MAX)); }

  // The length of a list whose items take at least a byte each.
  std::size_t length() { return natural_up_to(rest_.size()); }

  std::int64_t integer() {
    const std::uint64_t zigzag = natural();
    return static_cast<std::int64_t>(zigzag >> 1U ^ (0 - (zigzag & 1U)));
  }

  double real() {
    double value = 0;
    std::memcpy(&value, raw(sizeof value).data(), sizeof value);
    return value;
  }

  ByteView raw(std::size_t size) {
    if (size > rest_.size()) throw Malformed("a block of data is cut off");
    const ByteView bytes = rest_.first(size);
    rest_ = rest_.subspan(size);
    return bytes;
  }

  [[nodiscard]] bool empty() const { return rest_.empty(); }
  [[nodiscard]] ByteView rest() const { return rest_; }

 private:
  ByteView rest_;
};

}  // namespace cs::store
