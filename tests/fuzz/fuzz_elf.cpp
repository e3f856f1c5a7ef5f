// The input is a program's file. Stacks through it have frames with names, and say when they are cut short.
#include "bytes_file.hpp"
#include "symbols/elf_trial.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  // The corpus's files have their code here.
  std::vector<std::uint64_t> offsets;
  for (std::uint64_t offset = 0x280; offset < 0x520; offset += 5) offsets.push_back(offset);
  cs::test::read_as_file(data, size, [&](const std::filesystem::path& path) {
    const cs::test::ElfTrial trial = cs::test::try_elf_file(path, 1 << 20, offsets);
    for (std::size_t index = 0; index < trial.stacks.size(); ++index) {
      const cs::Stack& stack = *trial.stacks[index];
      if (stack.frames.empty() || stack.cut_short == (trial.ends[index] == cs::symbols::RawStack::End::root))
        std::abort();
      for (const cs::FrameRef& frame : stack.frames) {
        if (frame->function.empty()) std::abort();
      }
    }
  });
  return 0;
}
