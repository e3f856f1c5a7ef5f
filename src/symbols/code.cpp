#include "symbols/code.hpp"

#include "symbols/references.hpp"
#include "symbols/runtime.hpp"

namespace cs::symbols {

Code::Code(Module& module, std::unique_ptr<ElfImage> image, std::size_t& weight_bytes)
    : module_(module),
      image_(std::move(image)),
      information_(dwarf_getcfi_elf(image_->elf()), dwarf_cfi_end),
      bounds_(*image_),
      weight_bytes_(weight_bytes) {}

const Code::Place& Code::place(std::uint64_t address) {
  const auto [found, is_new] = places_.try_emplace(address);
  Place& place = found->second;
  if (!is_new) return place;
  image_->count_lookup();
  check_file();
  if (module_.fault() != Module::Fault::none) return place;
  if (machine::is_arm64 && arm64::is_signal_return(bytes((address + 1) & ~std::uint64_t{3}, 8)))
    place.rules = FrameRules::of_arm64_signal();
  else
    place.rules = FrameRules::at(information_.get(), address);
  if (!place.rules && has_no_frame_at(address)) place.rules = FrameRules::of_no_frame();
  place.call = ending_at(address, Instruction::Kind::call);
  place.ends_system_call = ending_at(address, Instruction::Kind::system_call).has_value();
  // libdw keeps about as much again.
  weight_bytes_ +=
      2 * sizeof place + (place.rules ? place.rules->saved.capacity() * sizeof(FrameRules::Saved) : 0);
  return place;
}

// Most linkers give the PLT no rules, and on arm64 the vDSO has none either.
bool Code::has_no_frame_at(std::uint64_t address) {
  if (machine::is_arm64 && module_.kind() == Module::Kind::vdso) {
    constexpr std::uint64_t max_function_bytes = 4096;
    const std::optional<Symbol> function = symbols().function_at(address);
    return function && flow({function->start, function->start + max_function_bytes}).depth_at(address) == 0;
  }
  const ElfImage::Section* stubs = image_->stubs_at(address);
  if (!stubs) return false;
  const auto starts_stub = [&](std::uint64_t at) {
    return native::slot_of_stub(bytes(at, 32), at).has_value();
  };
  // The code that calls the loader comes first, and pushes words. On x86-64 a stub's second half does too.
  constexpr std::uint64_t header_bytes = machine::is_arm64 ? 32 : 16;
  if (address - stubs->header.sh_addr < header_bytes && !starts_stub(stubs->header.sh_addr)) return false;
  return machine::is_arm64 || starts_stub(address);
}

std::optional<Instruction> Code::ending_at(std::uint64_t address, Instruction::Kind kind) {
  // x86-64 cannot be decoded backwards, so this tries each size, starting with those of the calls that name
  // their target.
  for (const unsigned size : {5U, 6U, 2U, 3U, 4U, 7U}) {
    const std::uint64_t start = address + 1 - size;
    const std::optional<Instruction> found = native::decode(bytes(start, size), start);
    if (!found || found->size != size || found->kind != kind ||
        (found->target && bytes(*found->target, 1).empty()))
      continue;
    if (const std::optional<Bounds> function = function_at(address); !function || function->start <= start)
      return found;
  }
  return std::nullopt;
}

const FunctionFlow& Code::flow(const Bounds& function) {
  constexpr std::uint64_t max_size = 256 << 10;
  const std::uint64_t size = function.end - function.start;
  const auto [found, is_new] = flows_.try_emplace(
      function.start, size <= max_size ? bytes(function.start, size) : Bytes(), function.start);
  if (is_new) weight_bytes_ += found->second.weight_bytes();
  return found->second;
}

std::optional<std::int64_t> Code::frame_size(std::uint64_t address) {
  const std::optional<Bounds> function = function_at(address);
  if (!function) return std::nullopt;
  // The cold part of a function starts with its frame already made.
  const std::optional<FrameRules>& first = place(function->start).rules;
  if (!first || !first->cfa_expression.empty() || first->cfa_register != machine::sp ||
      first->cfa_offset != machine::pushed_by_call)
    return std::nullopt;
  const std::optional<std::int64_t> depth = flow(*function).depth_at(address);
  return depth ? std::optional(*depth + machine::pushed_by_call) : std::nullopt;
}

bool Code::has_only_direct_callers(std::uint64_t function) {
  const auto [found, is_new] = only_direct_callers_.try_emplace(function);
  if (is_new) found->second = is_only_called_directly(module_, *image_, function);
  return found->second;
}

Bytes Code::bytes(std::uint64_t address, std::uint64_t size) const {
  for (const Module::Segment& segment : module_.segments()) {
    const std::uint64_t offset = address - segment.address;
    if (segment.is_code && offset < segment.file_size)
      return image_->bytes(segment.file_offset + offset, std::min(size, segment.file_size - offset));
  }
  return {};
}

bool Code::is_in_c_library(std::uint64_t address) {
  if (is_c_library(module_.file_name())) return true;
  // Only a program has an entry point, so this spares the symbols of libraries.
  const bool is_static = module_.lacks_loader() && module_.entry() != 0 && image_->section(".symtab") &&
                         module_.file_name().find(".so") == std::string_view::npos;
  return is_static && symbols().is_in_static_c_library(address);
}

const SymbolTable& Code::symbols() {
  if (!symbols_) symbols_.emplace(std::vector<const ElfImage*>{image_.get()});
  return *symbols_;
}

void Code::check_file() {
  if (image_->file().has_changed()) module_.set_fault(Module::Fault::changed);
}

}  // namespace cs::symbols
