#include "figures.hpp"
#include "symbols/subject.hpp"
#include "usage.hpp"

#include <QStandardPaths>

#include <chrono>
#include <fstream>

namespace cs::bench {
namespace {

using namespace test;

double own_status_mb(const std::string& key) {
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with(key)) return std::stod(line.substr(key.size() + 1)) * 1024 / 1e6;
  }
  fail("/proc/self/status has no " + QString::fromStdString(key));
}

void measure_unwinding() {
  Subject subject(
      {"perl", "-e", "$| = 1; print qq(\\n); while (1) { @s = sort map { sprintf('%f', $_) } 1..200 }"});
  std::vector<PerfSample> samples = subject.samples(2000);
  const auto each_us = [&](auto unwind) {
    const auto start = std::chrono::steady_clock::now();
    for (PerfSample& sample : samples) unwind(sample);
    return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() /
           static_cast<double>(samples.size());
  };
  std::vector<double> ours;
  std::vector<double> theirs;
  for (int turn = 0; turn < 7; ++turn) {
    ours.push_back(each_us([&](PerfSample& sample) { subject.unwind(sample); }));
    theirs.push_back(each_us([&](PerfSample& sample) { subject.addresses_by_libdw(sample); }));
  }
  print_figure("unwinding one of perl's stacks",
               fmt::format("{:.1f} µs, {:.2f} of libdw's own unwinder ({:.1f} µs)", median(ours),
                           median(ours) / median(theirs), median(theirs)));
}

// It is the worst that a long recording could come to: a stack at every 256th byte of the library's code.
void measure_naming_all_of(pid_t pid) {
  const std::vector<kernel::Mapping> mappings = kernel::code_mappings(pid);
  const auto llvm = std::ranges::find_if(mappings, [](const kernel::Mapping& mapping) {
    return mapping.path.find("/libLLVM") != std::string::npos;
  });
  if (llvm == mappings.end()) return print_figure("skipped", "this clang does not load libLLVM");
  const double before_mb = own_status_mb("VmRSS");
  double peak_mb = before_mb;
  symbols::Modules modules;
  symbols::AddressSpace space(modules, pid);
  space.replace_all(mappings);
  symbols::Symbolizer symbolizer({});
  std::size_t count = 0;
  for (std::uint64_t address = llvm->start; address < llvm->end; address += 256) {
    PerfSample sample;
    sample.registers = symbols::Registers::from_pc_and_sp(address, 0);
    symbolizer.name(symbols::unwind(space, sample.registers, sample));
    if (++count % 256 == 0) peak_mb = std::max(peak_mb, own_status_mb("VmRSS"));
  }
  print_figure("memory added by naming all of libLLVM",
               fmt::format("{:.0f} MB, for {} addresses", peak_mb - before_mb, count), "under 150 MB",
               peak_mb - before_mb < 150);
}

void measure_llvm() {
  if (QStandardPaths::findExecutable("clang++").isEmpty())
    return print_figure("skipped", "there is no clang++");
  const Sandbox box;
  box.write("work.cpp",
            "#include <regex>\nbool f(const char* s) { return std::regex_match(s, std::regex(s)); }");
  const auto compiler =
      box.start({"sh", "-c",
                 "echo ready; while kill -0 $PPID; do clang++ -O2 -c work.cpp; [ ! -e stop ] || exit; done"});
  await_line(*compiler, "ready");
  const Usage usage = usage_of(
      box, Sandbox::record_command({"-F", "997", "-d", "20", "-p", QString::number(compiler->processId())}));
  box.write("stop", "");
  finish(*compiler);
  const qsizetype named = box.report("functions").texts("function").filter("llvm::").size();
  print_figure("the recorder's peak memory, on clang at -F 997",
               fmt::format("{:.0f} MB, with {} of LLVM's functions named", usage.peak_mb, named),
               "under 150 MB", usage.peak_mb < 150 && named > 0);

  Subject waiting({"sh", "-c", "echo; exec clang++ -x c++ -fsyntax-only -"});
  waiting.blocked_stack();
  measure_naming_all_of(waiting.pid());
}

void measure_symbols() {
  if (!perf_works(Rights::ours)) return print_figure("skipped", "this machine refuses perf events");
  measure_unwinding();
  measure_llvm();
}

const Benchmark symbols_benchmark("symbols", measure_symbols);

}  // namespace
}  // namespace cs::bench
