#include "record/add_ons.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

#include <fmt/ranges.h>
#include <unistd.h>

#include <array>

namespace cs::record {
namespace {

struct AnnotationKind {
  std::string_view word;
  bool Annotations::*is_wanted;
  const char* library;
  const char* variable;
};

constexpr std::array<AnnotationKind, 2> annotation_kinds{
    {{"itt", &Annotations::itt, "libcyclescope-itt.so", "INTEL_LIBITTNOTIFY64"},
     {"nvtx", &Annotations::nvtx, "libcyclescope-nvtx.so", "NVTX_INJECTION64_PATH"}}};

// Empty if it can be read.
std::string why_unreadable(const std::string& path) {
  const int error = access(path.c_str(), R_OK) == 0 ? 0 : errno;
  return error == 0 ? "" : fmt::format("cannot read {}: {}", path, describe_errno(error));
}

// The folder holds our package alone. The one that it is installed in may hold all of the system's packages,
// which must not get in front of a virtual environment's.
std::string python_folder() { return add_on_path("python"); }

std::string why_no_python() {
  if (python_folder().find(':') != std::string::npos)
    return fmt::format("PYTHONPATH cannot hold {}, which has a colon", python_folder());
  return why_unreadable(python_folder() + "/cyclescope/_probe.abi3.so");
}

std::string value_for_command(const Options& launch, const std::string& variable) {
  const char* ours = std::getenv(variable.c_str());
  std::string value = ours != nullptr ? ours : "";
  for (const std::string& setting : launch.environment) {
    if (setting.starts_with(variable + "=")) value = setting.substr(variable.size() + 1);
  }
  return value;
}

}  // namespace

std::string add_on_path(std::string_view name) {
  std::error_code ignored;
  const std::filesystem::path folder = std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path();
  return (folder / CYCLESCOPE_PRELOAD_FROM_BIN / name).lexically_normal();
}

void add_annotations(Annotations& annotations, std::string_view list) {
  for (const std::string_view word : split(list, ',')) {
    const auto* kind = std::ranges::find(annotation_kinds, trim(word), &AnnotationKind::word);
    if (kind == annotation_kinds.end())
      throw Error("--annotations takes itt, nvtx or itt,nvtx, not '{}'", list);
    annotations.*kind->is_wanted = true;
  }
}

std::string list_of(Annotations annotations) {
  std::vector<std::string_view> words;
  for (const AnnotationKind& kind : annotation_kinds) {
    if (annotations.*kind.is_wanted) words.push_back(kind.word);
  }
  return fmt::to_string(fmt::join(words, ","));
}

void hand_over_add_ons(Options& launch) {
  if (!launch.records_command()) {
    if (launch.annotations.any())
      throw Error(
          "--annotations needs a command to launch, since a program looks for them as it starts. To attach "
          "later, start it with the variables that 'cyclescope doctor' shows");
    return;
  }
  for (const AnnotationKind& kind : annotation_kinds) {
    if (!(launch.annotations.*kind.is_wanted)) continue;
    const std::string path = add_on_path(kind.library);
    if (const std::string why = why_unreadable(path); !why.empty())
      throw Error("--annotations {} {}. Install cyclescope again", kind.word, why);
    launch.environment.push_back(fmt::format("{}={}", kind.variable, path));
  }
  if (!why_no_python().empty()) return;
  const std::string others = value_for_command(launch, "PYTHONPATH");
  launch.environment.push_back(
      fmt::format("PYTHONPATH={}{}{}", others, others.empty() ? "" : ":", python_folder()));
}

std::vector<counters::Finding> diagnose_add_ons() {
  const std::string why_not = why_no_python();
  std::vector<counters::Finding> findings{
      {"Python package", why_not.empty(),
       why_not.empty() ? "a launched command can import cyclescope, with Python 3.10 or later" : why_not,
       why_not.empty() ? ""
                       : "Install python3-cyclescope, or 'pip install' the source tree for the program."}};
  for (const AnnotationKind& kind : annotation_kinds) {
    const std::string path = add_on_path(kind.library);
    const std::string why = why_unreadable(path);
    findings.push_back({fmt::format("--annotations {}", kind.word), why.empty(),
                        why.empty() ? fmt::format("sets {}={}", kind.variable, path) : why,
                        why.empty() ? "" : "Install cyclescope again."});
  }
  return findings;
}

}  // namespace cs::record
