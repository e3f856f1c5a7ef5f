// Where a thread was: its stack, on the CPU or in a wait.
#pragma once

#include "model/records.hpp"

#include <memory>
#include <vector>

namespace cs {

// One level of a stack. A function that was inlined has a frame of its own.
struct Frame {
  // Demangled, and without its parameters. If no symbol covers the address, it is "libfoo.so+0x1a20", with
  // the offset at which the function starts if that is known.
  std::string function;
  std::string module;  // the path of the program or library; empty for code that has no file
  std::string file;    // empty if unknown
  std::uint32_t line = 0;
  bool named = true;  // a symbol covers the address
  bool inlined = false;
  // It belongs to the kernel or to a language's runtime library, even if it was inlined from a header.
  bool runtime = false;

  // "cache.cpp:88", with the file's whole path, or nothing if the line is unknown.
  [[nodiscard]] std::string location() const;
  auto operator<=>(const Frame&) const = default;
};
using FrameRef = std::shared_ptr<const Frame>;

// These two stand where a function would: as the root of a stack that is cut short, and for time in the
// kernel.
inline constexpr const char* cut_short_name = "[cut short]";
inline constexpr const char* kernel_name = "[kernel]";

struct Stack {
  std::vector<FrameRef> frames;  // the outermost first
  bool cut_short = false;        // the frames outside these are unknown

  // The innermost frame outside the runtime libraries, or null.
  [[nodiscard]] const Frame* own_frame() const;
  // "main;serve;Cache::get". If it is cut short, it starts with `cut_short_name`.
  [[nodiscard]] std::string text() const;
};
// Samples and waits at the same place mostly share one of these.
using StackRef = std::shared_ptr<const Stack>;

// Where a running thread was at `time_ns`. It stands for the `weight_ns` that the thread spent on a CPU
// before. Time in the kernel, where a user who is not root gets no sample, is one with the lone frame
// `kernel_name`.
struct StackSample {
  ThreadId thread{};
  Nanos time_ns = 0;
  Nanos weight_ns = 0;
  StackRef stack;
};

}  // namespace cs
