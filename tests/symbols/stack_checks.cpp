// stack_checks PROGRAM...: unwinds the real stacks of each build of programs/shapes.c. It is a plain program,
// so that it also runs in the emulated arm64 machine. Its exit status says whether all checks passed.
#include "kernel/unavailable.hpp"
#include "symbols/subject.hpp"

#include <algorithm>
#include <cinttypes>
#include <cstdio>

namespace {

using namespace cs;
using namespace cs::test;
using End = symbols::RawStack::End;
using symbols::machine::is_arm64;

int failures = 0;

void check(bool passed, const std::string& what) {
  std::printf("%s %s\n", passed ? "ok    " : "FAILED", what.c_str());
  failures += passed ? 0 : 1;
}

struct Shape {
  std::string name;
  std::string functions;  // all that can be found
  End blocked_end = End::root;
  End sampled_end = End::root;
  bool needs_frame_pointer = false;  // so a blocked thread's stack may end early
};

std::vector<Shape> shapes() {
  const std::string interrupted = "main;interrupted;busy;handler;inner";
  return {{"plain", "main;plain;inner"},
          {"thread", "worker;plain;inner"},
          {"alloca", "main;with_alloca", End::root, End::root, is_arm64},
          {"stale", "main;stale;by_pointer", End::root, End::root, true},
          {"signal", interrupted},
          // A sample has a copy of the handler's stack only.
          {"signal-stack", interrupted, End::root, End::out_of_memory},
          {"deep", "deep;deep;deep;inner", End::out_of_memory, End::out_of_memory},
          {"coroutine", "coroutine;inner", End::no_information, End::no_information},
          {"smashed", "smashed;inner", End::bad_stack, End::bad_stack}};
}

// A whole stack has just the shape's functions. One that is cut short says so, and has the innermost of them.
bool is_true_to(const Shape& shape, const Stack& stack) {
  std::string found = own_functions(stack, Inlined::left_out);
  if (!stack.cut_short) return found == shape.functions;
  found.erase(0, std::string_view(cut_short_name).size());
  if (shape.name == "deep") return found.ends_with(shape.functions) && !found.starts_with(";main");
  return (';' + shape.functions).ends_with(found);
}

void check_blocked(symbols::Symbolizer& symbolizer, const std::string& program, const Shape& shape) {
  // 'futex' waits in syscall(), which on arm64 keeps its return address in a register.
  for (const char* action : {"pause", "mutex", "futex"}) {
    Subject subject({program, shape.name, action});
    const symbols::RawStack raw = subject.blocked_stack();
    const StackRef stack = symbolizer.name(raw);
    const bool may_end_early = shape.needs_frame_pointer || (is_arm64 && action[0] == 'f');
    const bool ends_right =
        raw.end == shape.blocked_end || (may_end_early && raw.end == End::unknown_register);
    const std::string text = stack->text();
    check(ends_right && is_true_to(shape, *stack),
          shape.name + ", in " + action + ": " + (text.size() > 200 ? text.substr(text.size() - 200) : text));
  }
}

// libdw goes on by the frame pointer where it has no rules, so it may add frames to a stack that we cut
// short.
bool agrees_with_libdw(Subject& subject, PerfSample& sample, const symbols::RawStack& stack) {
  std::vector<std::uint64_t> ours = subject.addresses(stack);
  std::vector<std::uint64_t> theirs = subject.addresses_by_libdw(sample);
  // In an epilogue, the rules point below the stack pointer for a register that has been restored. A sample
  // has no copy of that, and libdw stops at the first frame that needs the register.
  if (sample.was_read_below_sp && ours.size() > theirs.size() && theirs.size() > 1)
    ours.resize(theirs.size());
  if (stack.end != End::root && theirs.size() > ours.size()) theirs.resize(ours.size());
  if (ours == theirs) return true;
  for (const auto& [whose, addresses] : {std::pair{"ours", ours}, {"libdw's", theirs}}) {
    std::printf("%14s:", whose);
    for (const std::uint64_t address : addresses) std::printf(" %" PRIx64, address);
    std::printf("\n");
  }
  return false;
}

void check_sampled(symbols::Symbolizer& symbolizer, const std::string& program, const Shape& shape) {
  // libdw knows neither arm64's signal frames nor its signed return addresses.
  const bool libdw_can = !is_arm64 || !(shape.name.starts_with("signal") || program.ends_with("signed"));
  Subject subject({program, shape.name, "clock"});
  std::size_t wrong = 0;
  std::size_t unlike_libdw = 0;
  std::size_t in_vdso = 0;
  std::size_t ended_early = 0;
  std::string example;
  // The first samples may come before the program has the shape.
  std::vector<PerfSample> samples = subject.samples(50);
  for (PerfSample& sample : std::span(samples).subspan(10)) {
    const symbols::RawStack raw = subject.unwind(sample);
    const StackRef stack = symbolizer.name(raw);
    if (!is_true_to(shape, *stack)) ++wrong;
    if (!is_true_to(shape, *stack) || raw.end != shape.sampled_end)
      example = ": " + stack->text().substr(0, 200);
    // Where there are no rules, in the PLT and arm64's vDSO, libdw guesses.
    const Frame& top = *stack->frames.back();
    const bool may_lack_rules =
        top.module.empty() ? is_arm64 : (!top.named && top.runtime) || top.function.ends_with("$plt");
    if (libdw_can && !may_lack_rules && !agrees_with_libdw(subject, sample, raw)) ++unlike_libdw;
    if (raw.end != shape.sampled_end) ++ended_early;
    if (raw.end == shape.sampled_end && top.module.empty()) ++in_vdso;
  }
  // A sample in an epilogue lacks the frame pointer, as a blocked thread does.
  check(wrong == 0 && unlike_libdw == 0 && in_vdso > 0 && ended_early <= (shape.needs_frame_pointer ? 20 : 0),
        shape.name + ", sampled: " + std::to_string(wrong) + " wrong, " + std::to_string(unlike_libdw) +
            " unlike libdw's, " + std::to_string(ended_early) + " ended early, " + std::to_string(in_vdso) +
            " through the vDSO" + example);
}

void check_sampled_program(const std::vector<std::string>& command) {
  Subject subject(command);
  std::size_t whole = 0;
  std::size_t unlike_libdw = 0;
  std::size_t frames = 0;
  for (PerfSample& sample : subject.samples(1000)) {
    const symbols::RawStack stack = subject.unwind(sample);
    if (stack.end == End::root) ++whole;
    if (!agrees_with_libdw(subject, sample, stack)) ++unlike_libdw;
    frames += stack.frames.size();
  }
  check(whole >= 950 && unlike_libdw == 0, command[0] + ", 1000 samples: " + std::to_string(whole) +
                                               " whole, " + std::to_string(unlike_libdw) +
                                               " unlike libdw's, in " + std::to_string(frames) + " frames");
}

// With all the registers, libdw gives the true stack. It lacks the frames that jumps have removed.
void check_blocked_program(symbols::Symbolizer& symbolizer, const std::vector<std::string>& command) {
  Subject subject(command);
  const symbols::RawStack stack = subject.blocked_stack();
  std::vector<std::uint64_t> ours = subject.addresses(stack);
  const std::vector<std::uint64_t> theirs = subject.addresses_by_ptrace();
  const std::ptrdiff_t restored = std::ssize(ours) - std::ssize(theirs);
  if (restored > 0) {
    const auto first = std::mismatch(theirs.begin() + 1, theirs.end(), ours.begin() + 1).second;
    ours.erase(first, first + restored);
  }
  // They differ on whether the innermost frame is at the system call or after it.
  check(stack.end == End::root && ours.size() == theirs.size() && theirs[0] - ours[0] <= 1 &&
            std::equal(ours.begin() + 1, ours.end(), theirs.begin() + 1),
        command[0] + ", blocked: " + symbolizer.name(stack)->text());
}

void check_the_systems_programs(symbols::Symbolizer& symbolizer, bool has_perf) {
  check_blocked_program(symbolizer,
                        {"perl", "-e", "$| = 1; print qq(\\n); sort { <STDIN> } 1, 2 for 1; <STDIN>"});
  check_blocked_program(symbolizer, {"bash", "-c", "f() { for i in 1; do read; done; }; echo; f"});
  check_blocked_program(symbolizer, {"sh", "-c", "echo; read line"});
  if (!has_perf) return;
  check_sampled_program({"perl", "-e",
                         "$| = 1; print qq(\\n); while (1) { %h = map { $_ => sprintf('%f', $_) } 1..200; "
                         "@s = sort { $h{$a} cmp $h{$b} } keys %h; join(' ', @s) =~ /(\\d+) x/ }"});
  check_sampled_program(
      {"bash", "-c", "f() { a=${1//1/2}; ((a++)); }; f 1; echo; while :; do f $RANDOM; done"});
}

bool can_sample(const std::string& program) {
  try {
    return !Subject({program, "plain", "clock"}).samples(1).empty();
  } catch (const kernel::Unavailable& reason) {
    std::printf("The checks of samples are skipped: %s\n", reason.what());
    return false;
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> programs(argv + 1, argv + argc);
  symbols::Symbolizer symbolizer({});
  const bool has_perf = can_sample(programs.at(0));
  for (const std::string& program : programs) {
    std::printf("%s\n", program.c_str());
    for (const Shape& shape : shapes()) {
      check_blocked(symbolizer, program, shape);
      if (has_perf) check_sampled(symbolizer, program, shape);
    }
  }
#if defined(EMULATED)
  check(has_perf, "the emulated machine gives samples");
#else
  check_the_systems_programs(symbolizer, has_perf);
#endif
  return failures == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::printf("FAILED %s\n", error.what());
  return 1;
}
