#include "symbols/references.hpp"

#include "symbols/machine.hpp"

#include <algorithm>
#include <cstring>

namespace cs::symbols {
namespace {

constexpr std::uint64_t max_searched_bytes = 16 << 20;

template <typename Number>
std::uint64_t number_at(Bytes bytes, std::size_t at) {
  Number number;
  std::memcpy(&number, &bytes[at], sizeof number);
  return static_cast<std::uint64_t>(number);
}

// A pointer, a relocation and an exported symbol all hold the address as a word.
bool holds_word(Bytes bytes, std::uint64_t word) {
  return memmem(bytes.data(), bytes.size(), &word, sizeof word) != nullptr;
}

// It tries every byte as the start of an instruction, so it may see too much, but never too little.
bool x86_64_refers_to(Bytes code, std::uint64_t address, std::uint64_t target, bool is_fixed) {
  for (std::size_t at = 2; at + 4 <= code.size(); ++at) {
    const auto first = std::to_integer<unsigned>(code[at - 2]);
    const auto last = std::to_integer<unsigned>(code[at - 1]);
    const std::uint64_t operand = number_at<std::int32_t>(code, at);
    const bool is_jump = last == 0xe9 || (first == 0x0f && last >> 4 == 8);
    const bool is_lea = first == 0x8d && (last & 0xc7) == 5;
    if (((is_jump || is_lea) && address + at + 4 + operand == target) || (is_fixed && operand == target) ||
        ((last == 0xeb || last >> 4 == 7) && address + at + 1 + number_at<std::int8_t>(code, at) == target))
      return true;
  }
  return false;
}

}  // namespace

bool is_only_called_directly(const Module& module, const ElfImage& image, std::uint64_t start) {
  // arm64 makes an address from two instructions that may lie far apart.
  if (machine::is_arm64) return false;
  std::uint64_t size = 0;
  for (const Module::Segment& segment : module.segments()) size += segment.file_size;
  if (size > max_searched_bytes) return false;
  const bool is_fixed = module.segments().front().address != 0;
  return std::ranges::none_of(module.segments(), [&](const Module::Segment& segment) {
    const Bytes bytes = image.bytes(segment.file_offset, segment.file_size);
    return holds_word(bytes, start) ||
           (segment.is_code && x86_64_refers_to(bytes, segment.address, start, is_fixed));
  });
}

}  // namespace cs::symbols
