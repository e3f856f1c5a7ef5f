#include "symbols/subject.hpp"

#include "kernel/stack_events.hpp"
#include "kernel/thread_files.hpp"

#include <elfutils/libdwfl.h>

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>
#include <stdexcept>

namespace cs::test {
namespace {

constexpr int max_waits = 120'000;
constexpr useconds_t wait_us = 1000;

struct ThreadMemory final : symbols::Memory {
  explicit ThreadMemory(pid_t thread) : tid(thread) {}
  bool read(std::uint64_t address, std::span<std::byte> into) override {
    return kernel::read_memory(tid, address, into) == into.size();
  }
  pid_t tid;
};

using Session = std::unique_ptr<Dwfl, void (*)(Dwfl*)>;

Session session_for(pid_t pid) {
  // The standard search for debug files may use the network.
  static const Dwfl_Callbacks callbacks{
      .find_elf = dwfl_linux_proc_find_elf,
      .find_debuginfo = [](Dwfl_Module*, void**, const char*, Dwarf_Addr, const char*, const char*, GElf_Word,
                           char**) { return -1; }};
  Session session(dwfl_begin(&callbacks), dwfl_end);
  if (dwfl_linux_proc_report(session.get(), pid) != 0 ||
      dwfl_report_end(session.get(), nullptr, nullptr) != 0)
    throw std::runtime_error("libdw cannot read the process's mappings");
  return session;
}

std::vector<std::uint64_t> frames_of(Dwfl* session, pid_t tid) {
  std::vector<std::uint64_t> addresses;
  const auto add = [](Dwfl_Frame* frame, void* argument) -> int {
    auto& all = *static_cast<std::vector<std::uint64_t>*>(argument);
    Dwarf_Addr pc = 0;
    bool is_exact = false;
    if (!dwfl_frame_pc(frame, &pc, &is_exact)) return DWARF_CB_ABORT;
    all.push_back(is_exact ? pc : pc - 1);
    return all.size() < 1000 ? DWARF_CB_OK : DWARF_CB_ABORT;
  };
  dwfl_getthread_frames(session, tid, add, &addresses);
  return addresses;
}

}  // namespace

bool PerfSample::read(std::uint64_t address, std::span<std::byte> into) {
  const std::uint64_t offset = address - registers.sp();
  was_read_below_sp |= address < registers.sp();
  if (offset > stack.size() || into.size() > stack.size() - offset) return false;
  std::memcpy(into.data(), stack.data() + offset, into.size());
  return true;
}

Subject::Child::~Child() {
  if (pid <= 0) return;
  kill(pid, SIGKILL);
  waitpid(pid, nullptr, 0);
}

Subject::Subject(std::vector<std::string> command) {
  std::vector<char*> arguments(command.size() + 1);
  for (std::size_t index = 0; index < command.size(); ++index) arguments[index] = command[index].data();
  std::array<int, 2> input{};
  std::array<int, 2> output{};
  if (pipe2(input.data(), O_CLOEXEC) != 0 || pipe2(output.data(), O_CLOEXEC) != 0)
    throw std::runtime_error("there is no pipe");
  pid_ = tid_ = child_.pid = fork();
  if (pid_ == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (dup2(input[0], 0) == 0 && dup2(output[1], 1) == 1) execvp(arguments[0], arguments.data());
    _exit(127);
  }
  close(input[0]);
  close(output[1]);
  input_ = FileDescriptor(input[1]);
  const FileDescriptor printed(output[0]);
  std::string line;
  for (char next = 0; next != '\n'; line += next) {
    if (::read(printed.get(), &next, 1) != 1) throw std::runtime_error(command[0] + " printed no line");
  }
  if (const std::size_t task = line.find("/task/"); task != std::string::npos) {
    pid_ = std::stoi(line);
    tid_ = std::stoi(line.substr(task + 6));
  }
}

symbols::AddressSpace& Subject::space() {
  // As in a recording, processes share their modules.
  static symbols::Modules modules;
  if (!space_) space_.emplace(modules, pid_).replace_all(kernel::code_mappings(pid_));
  return *space_;
}

symbols::RawStack Subject::blocked_stack() {
  kernel::ThreadFiles files(pid_, tid_);
  for (int waits = 0; waits < max_waits; ++waits, usleep(wait_us)) {
    const kernel::ThreadFiles::Found found = files.blocked_at();
    const auto* at = std::get_if<kernel::BlockedAt>(&found);
    if (!at || !at->system_call) continue;
    ThreadMemory memory(tid_);
    symbols::RawStack stack =
        symbols::unwind(space(), symbols::Registers::from_pc_and_sp(at->pc, at->sp), memory);
    if (files.blocked_at() == found) return stack;
  }
  throw std::runtime_error("the thread does not block");
}

std::vector<PerfSample> Subject::samples(std::size_t count) const {
  const std::uint64_t mask = symbols::Registers::perf_mask();
  kernel::StackEvent event(tid_, mask);
  event.start(211 * microsecond);
  std::vector<PerfSample> samples;
  for (int waits = 0; samples.size() < count; ++waits, usleep(wait_us)) {
    if (waits == max_waits) throw std::runtime_error("the thread gives too few samples");
    std::vector<kernel::PerfRecord> records;
    if (!event.read_until(INT64_MAX, records)) event.start(211 * microsecond);
    for (const kernel::PerfRecord& record : records) {
      const std::optional<kernel::StackCopy> copy = kernel::StackCopy::in(record, mask);
      if (!copy || samples.size() == count) continue;
      samples.emplace_back().registers = symbols::Registers::from_perf(copy->registers);
      samples.back().stack.assign(copy->stack.begin(), copy->stack.end());
    }
  }
  kill(pid_, SIGSTOP);
  return samples;
}

std::vector<std::uint64_t> Subject::addresses(const symbols::RawStack& stack) {
  std::vector<std::uint64_t> all;
  for (const symbols::Address& frame : stack.frames) {
    if (!frame.is_whole_function) all.push_back(space().loaded_at(frame).value());
  }
  return all;
}

struct Subject::Libdw {
  Session session;
  PerfSample* sample = nullptr;
};

std::vector<std::uint64_t> Subject::addresses_by_libdw(PerfSample& sample) {
  static const Dwfl_Thread_Callbacks callbacks{
      .next_thread = [](Dwfl*, void*, void**) -> pid_t { return 0; },
      .get_thread = [](Dwfl*, pid_t, void* libdw, void** thread) { return (*thread = libdw) != nullptr; },
      .memory_read =
          [](Dwfl*, Dwarf_Addr address, Dwarf_Word* word, void* libdw) {
            return static_cast<Libdw*>(libdw)->sample->read(address,
                                                            std::as_writable_bytes(std::span(word, 1)));
          },
      .set_initial_registers =
          [](Dwfl_Thread* thread, void* libdw) {
            const symbols::Registers& registers = static_cast<Libdw*>(libdw)->sample->registers;
            for (unsigned number = 0; number < symbols::machine::register_count; ++number) {
              const Dwarf_Word value = registers.get(number).value_or(0);
              dwfl_thread_state_registers(thread, static_cast<int>(number), 1, &value);
            }
            dwfl_thread_state_register_pc(thread, registers.pc());
            return true;
          }};
  if (!libdw_) {
    libdw_ = std::make_shared<Libdw>(Libdw{session_for(pid_)});
    if (!dwfl_attach_state(libdw_->session.get(), nullptr, pid_, &callbacks, libdw_.get()))
      throw std::runtime_error(dwfl_errmsg(-1));
  }
  libdw_->sample = &sample;
  return frames_of(libdw_->session.get(), tid_);
}

std::vector<std::uint64_t> Subject::addresses_by_ptrace() const {
  const Session session = session_for(pid_);
  if (dwfl_linux_proc_attach(session.get(), pid_, false) != 0) throw std::runtime_error("ptrace is refused");
  return frames_of(session.get(), tid_);
}

std::string own_functions(const Stack& stack, Inlined inlined) {
  std::string text = stack.cut_short ? cut_short_name : "";
  for (const FrameRef& frame : stack.frames) {
    if (frame->runtime || (frame->inlined && inlined == Inlined::left_out)) continue;
    text += (text.empty() ? "" : ";") + frame->function;
  }
  return text;
}

}  // namespace cs::test
