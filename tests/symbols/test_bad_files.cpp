#include "support/property.hpp"
#include "symbols/building.hpp"
#include "symbols/elf_trial.hpp"

#include <elf.h>

#include <random>

using namespace cs;
using namespace cs::test;
using End = symbols::RawStack::End;

namespace {

struct Part {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

// A sound file, and where its parts are.
struct Original {
  explicit Original(QByteArray file) : bytes(std::move(file)) {
    const auto* header = reinterpret_cast<const Elf64_Ehdr*>(bytes.constData());
    const std::span sections(reinterpret_cast<const Elf64_Shdr*>(bytes.constData() + header->e_shoff),
                             header->e_shnum);
    parts = {{0, header->e_phoff + header->e_phnum * sizeof(Elf64_Phdr)},
             {header->e_shoff, sections.size_bytes()}};
    for (const Elf64_Shdr& section : sections) {
      if (section.sh_type == SHT_NOBITS || section.sh_size == 0) continue;
      parts.push_back({section.sh_offset, section.sh_size});
      for (std::uint64_t at = 0; (section.sh_flags & SHF_EXECINSTR) != 0 && at < section.sh_size; at += 13)
        code.push_back(section.sh_offset + at);
    }
  }

  QByteArray bytes;
  std::vector<Part> parts;
  std::vector<std::uint64_t> code;
};

std::size_t named_stacks(const ElfTrial& trial) {
  return static_cast<std::size_t>(
      std::ranges::count_if(trial.stacks, [](const StackRef& stack) { return stack->frames.back()->named; }));
}

}  // namespace

class TestBadFiles : public QObject {
  Q_OBJECT

  Sandbox box_;
  std::vector<Original> originals_;

  ElfTrial try_as(const Original& original, const QByteArray& bytes) {
    box_.write("tried", bytes);
    return try_elf_file(box_.path("tried"), 1 << 20, original.code);
  }

 private Q_SLOTS:
  void initTestCase() {
    build(box_,
          "gcc -O2 -g $P/host.c -o host -ldl; gcc -O2 -g -shared -fPIC $P/library.c -o library.so\n"
          "gcc -O2 -g -shared -fPIC -DENTRY=impostor_entry -DHIDDEN=impostor_hidden $P/library.c -o "
          "impostor.so\n"
          "gcc -O2 -g -fno-omit-frame-pointer -pthread $P/shapes.c -o shapes; g++ -O2 -gdwarf-4 $P/names.cpp "
          "-o names\n"
          "objcopy --compress-debug-sections names compressed");
    for (const char* name : {"shapes", "names", "compressed"}) originals_.emplace_back(box_.read(name));
  }

  void a_truncated_file_ends_the_stack_and_is_named_as_the_cause() {
    QVERIFY(holds([&] {
      const Original& original = originals_[any_in<std::size_t>(0, originals_.size())];
      const ElfTrial trial =
          try_as(original, original.bytes.left(any_in<qsizetype>(0, original.bytes.size())));
      RC_ASSERT(std::ranges::all_of(trial.ends, [](End end) { return end == End::bad_file; }));
      RC_ASSERT(named_stacks(trial) == 0U && trial.problems.size() == 1U);
      RC_ASSERT(trial.problems[0].text.find("tried is truncated or corrupt") != std::string::npos);
    }));
  }

  void a_corrupt_file_gives_short_stacks_and_never_a_crash() {
    for (const Original& original : originals_)
      QVERIFY(named_stacks(try_as(original, original.bytes)) > original.code.size() / 2);
    QVERIFY(holds([&] {
      std::mt19937_64 random(any_in<std::uint64_t>(0, UINT32_MAX));
      for (int round = 0; round < 10; ++round) {
        const Original& original = originals_[random() % originals_.size()];
        const Part part = original.parts[random() % original.parts.size()];
        QByteArray bytes = original.bytes;
        for (std::uint64_t changes = 1 + random() % 6; changes > 0; --changes) {
          const std::uint64_t at = random() % part.size;
          const std::uint64_t size = std::min(std::uint64_t{1} << random() % 4, part.size - at);
          const std::array<std::uint64_t, 4> values{0, UINT64_MAX, random() % 256, random()};
          std::memcpy(bytes.data() + part.offset + at, &values[random() % values.size()], size);
        }
        const ElfTrial trial = try_as(original, bytes);
        for (std::size_t index = 0; index < trial.stacks.size(); ++index) {
          RC_ASSERT(trial.stacks[index]->cut_short == (trial.ends[index] != End::root));
          RC_ASSERT(!trial.stacks[index]->frames.back()->function.empty());
          RC_ASSERT(trial.ends[index] != End::bad_file || !trial.problems.empty());
        }
      }
    }));
  }

  void garbage_on_the_stack_cuts_it_short() {
    if (!perf_works(Rights::ours)) QSKIP("this machine refuses perf events");
    Subject subject({box_.path("shapes"), "signal", "clock"});
    std::vector<PerfSample> samples = subject.samples(20);
    const std::vector<kernel::Mapping> mappings = kernel::code_mappings(subject.pid());
    QVERIFY(holds([&] {
      std::mt19937_64 random(any_in<std::uint64_t>(0, UINT32_MAX));
      PerfSample sample = samples[random() % samples.size()];
      const std::vector<std::uint64_t> real = subject.addresses(subject.unwind(sample));
      // Noise is never taken for a frame. Old return addresses and pointers into the stack can be, and can
      // loop.
      const bool is_noise = random() % 2 == 0;
      for (std::size_t at = 0; at + 8 <= sample.stack.size(); at += 8) {
        const kernel::Mapping& code = mappings[random() % mappings.size()];
        const std::array<std::uint64_t, 3> likely{real[random() % real.size()] + random() % 2,
                                                  sample.registers.sp() + random() % 64 * 8,
                                                  code.start + random() % (code.end - code.start)};
        const std::uint64_t word = is_noise ? random() : likely[random() % likely.size()];
        std::memcpy(&sample.stack[at], &word, sizeof word);
      }
      const symbols::RawStack stack = subject.unwind(sample);
      RC_ASSERT(!stack.frames.empty() && stack.frames.size() <= 512U);
      // On arm64 the first return address may be in a register.
      if (is_noise) RC_ASSERT(stack.end != End::root && stack.frames.size() <= 2U);
    }));
  }

  void a_file_that_is_truncated_while_it_is_open_is_no_longer_used() {
    const Sandbox box;
    box.write("copy.so", box_.read("library.so"));
    Subject subject({box_.path("host"), "read", box.path("copy.so")});
    symbols::Symbolizer symbolizer({});
    symbols::RawStack stack = subject.blocked_stack();
    CHECK_CONTAINS(QString::fromStdString(symbolizer.name(stack)->text()), "library_entry");
    box.write("copy.so", "");
    for (symbols::Address& frame : stack.frames) --frame.value;
    QVERIFY(symbolizer.name(stack)->text().find("library_") == std::string::npos);
    CHECK_CONTAINS(QString::fromStdString(problems_of(symbolizer)), "copy.so was written to while in use");
    QCOMPARE(subject.blocked_stack().end, End::bad_file);
  }

  void a_replaced_program_is_still_read_through_its_process() {
    build(box_, "cp host replaced");
    Subject subject({box_.path("replaced"), "read"});
    build(box_, "cp names new; mv new replaced");
    QCOMPARE(own_functions(*symbols::Symbolizer({}).name(subject.blocked_stack())),
             "main;wait_for_input;read_a_byte");
  }

  void a_replaced_library_is_never_used_and_the_loss_is_named() {
    const Sandbox box;
    build(box, "for file in host library.so impostor.so; do cp " + box_.file("$file") + " .; done");
    const auto host = box.start({box.file("host"), "read", "./library.so"}, Rights::no_root);
    QVERIFY(host->waitForReadyRead(300'000));
    build(box, "mv impostor.so library.so");
    box.record({"-d", "0.5", "-p", QString::number(host->processId())}, Rights::no_root);
    finish(*host);
    const QString stacks = box.report("stacks").texts("stack").join('\n');
    CHECK_CONTAINS(stacks, "[cut short];library.so+0x");
    CHECK_CONTAINS(stacks, "wait_for_input");
    QVERIFY2(!stacks.contains("impostor"), qPrintable(stacks));
    QVERIFY(box.report("losses").integer("broken-stacks", "count") > 0);
    CHECK_CONTAINS(box.info("symbols:" + box.file("library.so")).toString(), "replaced after it was loaded");
  }
};

QTEST_GUILESS_MAIN(TestBadFiles)
#include "test_bad_files.moc"
