// A real process whose stacks a test takes. This uses no Qt, since it also runs in the emulated machine.
#pragma once

#include "base/file_descriptor.hpp"
#include "symbols/symbolizer.hpp"

namespace cs::test {

// A perf sample's registers, and its copy of the stack.
struct PerfSample final : symbols::Memory {
  bool read(std::uint64_t address, std::span<std::byte> into) override;

  symbols::Registers registers;
  std::vector<char> stack;
  bool was_read_below_sp = false;
};

// Its functions throw if the process does not do as they expect.
class Subject {
 public:
  // It waits for the first line of output. If that is "PID/task/TID", it names the thread to look at.
  explicit Subject(std::vector<std::string> command);

  // It waits until the thread is in a system call.
  symbols::RawStack blocked_stack();
  // It then stops the process, to spare the CPU. Throws kernel::Unavailable if perf events are refused.
  [[nodiscard]] std::vector<PerfSample> samples(std::size_t count) const;
  symbols::RawStack unwind(PerfSample& sample) { return symbols::unwind(space(), sample.registers, sample); }

  // The process's addresses of a stack's frames, but for those that stand for a whole function.
  std::vector<std::uint64_t> addresses(const symbols::RawStack& stack);
  // Those that libdw's own unwinder finds in a sample, and in the thread once ptrace has stopped it.
  std::vector<std::uint64_t> addresses_by_libdw(PerfSample& sample);
  [[nodiscard]] std::vector<std::uint64_t> addresses_by_ptrace() const;

  [[nodiscard]] pid_t pid() const { return pid_; }
  // With the mappings that the process had when this was first called.
  symbols::AddressSpace& space();

 private:
  struct Child {
    ~Child();
    pid_t pid = 0;
  };
  struct Libdw;

  Child child_;
  FileDescriptor input_;
  pid_t pid_ = 0;
  pid_t tid_ = 0;
  std::optional<symbols::AddressSpace> space_;
  std::shared_ptr<Libdw> libdw_;
};

// "main;serve;get": the functions outside the runtime libraries, after "[cut short]" if the stack is.
enum class Inlined : std::uint8_t { left_out, kept };
std::string own_functions(const Stack& stack, Inlined inlined = Inlined::kept);

}  // namespace cs::test
