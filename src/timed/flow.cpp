#include "timed/flow.hpp"

#include "symbols/frame_rules.hpp"
#include "symbols/instruction.hpp"
#include "timed/decoder.hpp"

#include <dwarf.h>

#include <algorithm>
#include <cstring>

namespace cs::timed {
namespace {

constexpr unsigned dwarf_rbp = 6;
constexpr unsigned dwarf_rsp = 7;

template <typename Number>
std::uint64_t number_at(symbols::Bytes bytes, std::size_t offset) {
  Number number;
  std::memcpy(&number, bytes.data() + offset, sizeof number);
  return static_cast<std::uint64_t>(number);
}

// Calls `visit` with the place and the target of all the bytes that look like a direct jump, branch or call.
// That is far quicker than decoding, and finds every real one among many that are not.
template <typename Visit>
void for_each_apparent_jump(symbols::Bytes code, std::uint64_t start, Visit visit) {
  static constexpr auto distance_bytes = [] {
    std::array<std::uint8_t, 256> sizes{};
    for (unsigned condition = 0; condition < 16; ++condition) sizes.at(0x70 + condition) = 1;
    for (const unsigned opcode : {0xe0U, 0xe1U, 0xe2U, 0xe3U, 0xebU}) sizes.at(opcode) = 1;
    for (const unsigned opcode : {0xe8U, 0xe9U, 0x0fU}) sizes.at(opcode) = 4;
    return sizes;
  }();
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(code.data());
  for (std::size_t at = 0; at + 1 < code.size(); ++at) {
    const std::size_t size = distance_bytes[bytes[at]];
    if (size == 0 || (bytes[at] == 0x0f && (bytes[at + 1] & 0xf0U) != 0x80)) continue;
    const std::size_t distance = at + (bytes[at] == 0x0f ? 2 : 1);
    if (distance + size > code.size()) continue;
    visit(start + at,
          start + distance + size +
              (size == 1 ? number_at<std::int8_t>(code, distance) : number_at<std::int32_t>(code, distance)));
  }
}

}  // namespace

Flow::Flow(const Binary& binary)
    : binary_(binary),
      bounds_(binary.image()),
      frames_(dwarf_getcfi_elf(binary.image().elf()), dwarf_cfi_end) {
  for (const symbols::ElfImage::Section& section : binary.image().sections()) {
    if (section.name.starts_with(".plt") || section.name == ".iplt")
      plt_.push_back({section.header.sh_addr, section.header.sh_addr + section.header.sh_size});
  }
}

const Stretch* Flow::stretch_at(std::uint64_t address) {
  const std::optional<symbols::Bounds> bounds = bounds_.find(address);
  if (!bounds) return nullptr;
  const auto known = stretches_.find(bounds->start);
  return known != stretches_.end() ? &known->second : &(stretches_[bounds->start] = read(*bounds));
}

bool Flow::starts_like_a_function(std::uint64_t address) const {
  const std::optional<symbols::FrameRules> rules = symbols::FrameRules::at(frames_.get(), address);
  return rules && !rules->is_root && !rules->is_signal && rules->cfa_expression.empty() &&
         rules->cfa_register == dwarf_rsp && rules->cfa_offset == 8 && rules->return_offset() == -8;
}

std::optional<std::uint64_t> Flow::slot_of_plt_entry(std::uint64_t address) const {
  if (std::ranges::none_of(plt_, [&](const symbols::Bounds& bounds) { return bounds.contains(address); }))
    return std::nullopt;
  return symbols::x86_64::slot_of_stub(binary_.bytes_from(address), address).value_or(0);
}

Flow::FrameRow Flow::row_at(std::uint64_t address) const {
  Dwarf_Frame* frame = nullptr;
  if (!frames_ || dwarf_cfi_addrframe(frames_.get(), address, &frame) != 0) return {};
  const std::unique_ptr<Dwarf_Frame, void (*)(void*)> owner(frame, std::free);
  FrameRow row;
  dwarf_frame_info(frame, nullptr, &row.end, nullptr);
  Dwarf_Op* ops = nullptr;
  std::size_t count = 0;
  if (dwarf_frame_cfa(frame, &ops, &count) == 0 && count == 1 && ops->atom == DW_OP_bregx) {
    row.base = static_cast<unsigned>(ops->number);
    row.offset = static_cast<std::int64_t>(ops->number2);
  }
  return row;
}

bool Flow::touches_return_address(const Decoded& instruction, FrameRow& row) const {
  const bool is_pop = instruction->mnemonic == ZYDIS_MNEMONIC_POP;
  // A locked "or" of 0 with the top of the stack is a fence.
  if (!is_pop &&
      (!instruction.may_use_stack() || instruction->raw.disp.value < 0 ||
       instruction->mnemonic == ZYDIS_MNEMONIC_LEA || instruction->mnemonic == ZYDIS_MNEMONIC_NOP ||
       (instruction->attributes & ZYDIS_ATTRIB_HAS_LOCK) != 0))
    return false;
  if (instruction.address() >= row.end) row = row_at(instruction.address());
  if (is_pop) return row.base == dwarf_rsp && row.offset == 8;
  // A frame that realigns the stack has a copy of the return address in the usual place above rbp.
  const std::int64_t offset = row.base ? row.offset - 8 : 8;
  if (instruction->raw.disp.value != offset && instruction->encoding != ZYDIS_INSTRUCTION_ENCODING_EVEX)
    return false;
  const std::optional<ZydisDecodedOperand> operand = instruction.memory_operand();
  const unsigned base = row.base.value_or(dwarf_rbp);
  return operand && operand->mem.index == ZYDIS_REGISTER_NONE && operand->mem.disp.value == offset &&
         (base == dwarf_rsp || base == dwarf_rbp) &&
         operand->mem.base == (base == dwarf_rsp ? ZYDIS_REGISTER_RSP : ZYDIS_REGISTER_RBP);
}

Stretch Flow::read(symbols::Bounds bounds) const {
  Stretch stretch{bounds};
  symbols::Bytes code = binary_.bytes_from(bounds.start);
  code = code.first(std::min(code.size(), bounds.end - bounds.start));
  FrameRow row;
  Decoded instruction;
  for (std::uint64_t address = bounds.start; address < bounds.end; address = instruction.end()) {
    if (address - bounds.start >= code.size() ||
        !instruction.decode(code.subspan(address - bounds.start), address)) {
      stretch.is_decodable = false;
      break;
    }
    stretch.reads_return_address = stretch.reads_return_address || touches_return_address(instruction, row);
    const std::optional<std::uint64_t> operand = instruction.nearby_operand();
    if (const std::optional<std::uint64_t> target = instruction.target()) {
      (instruction.is_call() ? stretch.calls : stretch.jumps).push_back(*target);
    } else if (instruction.is_jump() && operand) {
      stretch.slots.push_back(*operand);
    } else if (operand) {
      if (instruction->mnemonic == ZYDIS_MNEMONIC_LEA) stretch.references.push_back(*operand);
    } else {
      stretch.has_computed_jump |= instruction.is_jump();
      // Code that is not position-independent has whole addresses in its instructions.
      const auto& raw = instruction->raw;
      if (raw.disp.size == 32 && raw.modrm.mod == 0)
        stretch.references.push_back(static_cast<std::uint64_t>(raw.disp.value));
      if (raw.imm[0].size >= 32 && binary_.has_fixed_addresses())
        stretch.references.push_back(raw.imm[0].value.u);
    }
  }
  std::ranges::sort(stretch.references);
  stretch.references.erase(std::unique(stretch.references.begin(), stretch.references.end()),
                           stretch.references.end());
  return stretch;
}

std::vector<std::uint64_t> Flow::table_targets(const Stretch& stretch) const {
  if (!stretch.has_computed_jump) return {};
  std::vector<std::uint64_t> labels;
  std::ranges::copy_if(stretch.references, std::back_inserter(labels), [&](std::uint64_t address) {
    return address != stretch.bounds.start && stretch.bounds.contains(address);
  });
  std::vector<std::uint64_t> targets = labels;
  for (auto table = stretch.references.begin(); table != stretch.references.end(); ++table) {
    constexpr std::uint64_t max_table_bytes = 1 << 18;
    symbols::Bytes bytes = binary_.bytes_from(*table);
    const std::uint64_t room =
        std::next(table) == stretch.references.end() ? max_table_bytes : *std::next(table) - *table;
    bytes = bytes.first(std::min({bytes.size(), room, max_table_bytes}));
    const auto walk = [&]<typename Entry>(Entry /*type*/, std::uint64_t base) {
      for (std::size_t at = 0; at + sizeof(Entry) <= bytes.size(); at += sizeof(Entry)) {
        const std::uint64_t target = base + number_at<Entry>(bytes, at);
        if (!binary_.is_code(target)) break;
        targets.push_back(target);
      }
    };
    // An entry is an address, or a distance from the table or from a label.
    walk(std::uint64_t{}, 0);
    walk(std::int32_t{}, *table);
    for (const std::uint64_t label : std::span(labels).first(std::min<std::size_t>(labels.size(), 8)))
      walk(std::int32_t{}, label);
  }
  return targets;
}

bool Flow::may_be_real_jump(std::uint64_t place, std::uint64_t target) {
  if (const Stretch* from = stretch_at(place))
    return !from->is_decodable ||
           std::ranges::count(from->jumps, target) + std::ranges::count(from->calls, target) > 0;
  // Without unwind information, only a symbol says where decoding can start.
  constexpr std::uint64_t max_bytes = 1024;
  const auto after = std::ranges::upper_bound(binary_.bodies(), place, {}, &Body::address);
  if (after == binary_.bodies().begin() || place - std::prev(after)->address > max_bytes) return true;
  Decoded instruction;
  for (std::uint64_t address = std::prev(after)->address; address <= place; address = instruction.end()) {
    if (!instruction.decode(binary_.bytes_from(address), address)) return true;
  }
  return instruction.target() == target;
}

std::vector<std::uint64_t> Flow::reached_among(const std::vector<std::uint64_t>& addresses) {
  if (addresses.empty()) return {};
  const std::uint64_t lowest = addresses.front();
  std::vector<bool> is_wanted(std::min<std::uint64_t>(addresses.back() - lowest, UINT32_MAX) + 1);
  std::vector<std::uint64_t> reached;
  for (const std::uint64_t address : addresses) {
    if (address - lowest < is_wanted.size()) {
      is_wanted[address - lowest] = true;
    } else {
      reached.push_back(address);
    }
  }
  const auto wanted = [&](std::uint64_t address) {
    return address - lowest < is_wanted.size() && is_wanted[address - lowest];
  };
  std::ranges::copy_if(binary_.code_pointers(), std::back_inserter(reached), wanted);
  for (const symbols::ElfImage::Section& section : binary_.image().sections()) {
    if ((section.header.sh_flags & SHF_EXECINSTR) == 0) continue;
    for_each_apparent_jump(binary_.image().bytes(section), section.header.sh_addr,
                           [&](std::uint64_t place, std::uint64_t target) {
                             if (wanted(target) && may_be_real_jump(place, target)) reached.push_back(target);
                           });
  }
  std::ranges::sort(reached);
  return reached;
}

}  // namespace cs::timed
