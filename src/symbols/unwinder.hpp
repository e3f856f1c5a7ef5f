// Finds the frames of a stack from a thread's registers and memory, with each module's call frame
// information.
#pragma once

#include "symbols/address_space.hpp"
#include "symbols/machine.hpp"

#include <array>
#include <span>
#include <string>

namespace cs::symbols {

// A thread's memory. It may hold anything.
class Memory {
 public:
  // Returns false unless all of it could be read.
  virtual bool read(std::uint64_t address, std::span<std::byte> into) = 0;

 protected:
  ~Memory() = default;
};

class Registers {
 public:
  // What to ask for in a perf event's sample_regs_user.
  static std::uint64_t perf_mask();
  // `values` has one for each bit of `perf_mask`.
  static Registers from_perf(std::span<const std::uint64_t> values);
  // For a blocked thread, of which /proc gives no others.
  static Registers from_pc_and_sp(std::uint64_t pc, std::uint64_t sp);

  [[nodiscard]] std::uint64_t pc() const { return values_[machine::pc]; }
  [[nodiscard]] std::uint64_t sp() const { return values_[machine::sp]; }

  // These take a register's number in DWARF.
  [[nodiscard]] std::optional<std::uint64_t> get(std::uint64_t number) const {
    if (number >= values_.size() || (known_ >> number & 1) == 0) return std::nullopt;
    return values_[number];
  }
  void set(unsigned number, std::optional<std::uint64_t> value) {
    values_[number] = value.value_or(0);
    known_ = value ? known_ | std::uint64_t{1} << number : known_ & ~(std::uint64_t{1} << number);
  }
  // Forgets those that a function need not preserve for its caller.
  void keep_preserved() { known_ &= machine::preserved; }
  [[nodiscard]] bool has_only_pc_and_sp() const {
    return known_ == (std::uint64_t{1} << machine::pc | std::uint64_t{1} << machine::sp);
  }

 private:
  std::array<std::uint64_t, machine::register_count> values_{};
  std::uint64_t known_ = 0;  // a bit for each
};

// A stack before it has names.
struct RawStack {
  enum class End : std::uint8_t {
    root,
    out_of_memory,     // the copy of the stack ends here, or there are too many frames
    no_information,    // nothing says how to leave this code, as with a JIT's
    unknown_register,  // a register that it needs was not given, and cannot be worked out for certain
    bad_file,          // the module's file is corrupt, unreadable, gone or replaced
    bad_stack,         // what is on the stack makes no sense
  };

  // The innermost first. Each lies within the instruction that was running or calling.
  std::vector<Address> frames;
  End end = End::root;

  [[nodiscard]] std::uint64_t hash() const;
  bool operator==(const RawStack&) const = default;
};

// No frame is ever guessed: where the next is not certain, the stack ends. A blocked thread's stack
// also gets the functions that jumped into the C library or within it, if `memory` can read the GOT.
RawStack unwind(AddressSpace& space, const Registers& registers, Memory& memory);

// The names of the functions that the thread is in within the C library, the innermost first, as far as the
// library's own symbols give them. They end with the function that the program called, where that has jumped
// to another and so has left the stack. It is quick, since it reads no debug information.
std::vector<std::string> c_library_functions(AddressSpace& space, const RawStack& stack, Memory& memory);

// The symbol of the variable that holds this address, or nothing. It reads no debug information either.
std::string variable_symbol(AddressSpace& space, std::uint64_t address);

}  // namespace cs::symbols
