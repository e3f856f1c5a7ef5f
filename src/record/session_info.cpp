#include "record/session_info.hpp"

#include "base/shell_words.hpp"
#include "base/text.hpp"
#include "kernel/proc_file.hpp"
#include "record/add_ons.hpp"
#include "record/git_commit.hpp"
#include "record/timebase.hpp"
#include "store/library.hpp"
#include "store/schema.hpp"
#include "store/session.hpp"

#include <fmt/chrono.h>
#include <sys/utsname.h>

#include <cmath>
#include <fstream>

namespace cs::record {
namespace {

namespace key = store::info_key;

constexpr const char* annotations_key = "annotations";
constexpr const char* stop_after_key = "stop_after_ns";
constexpr const char* max_size_key = "max_size_bytes";
constexpr const char* causes_key = "causes";
constexpr const char* no_stacks_key = "no_stacks";
constexpr const char* not_timed_key = "no_time";
constexpr const char* per_thread_key = "per_thread";
constexpr const char* wait_all_key = "wait_all";

Cell cpu_model() {
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line) && !line.empty();) {
    for (const char* name : {"model name", "CPU part"}) {
      if (const std::string_view value = kernel::value_of(line, name); !value.empty())
        return std::string(value);
    }
  }
  return {};
}

const char* clock_name(Clock clock) {
  if (clock == Clock::monotonic) return "monotonic";
#if defined(__aarch64__)
  return "cntvct";
#else
  return "tsc";
#endif
}

}  // namespace

std::vector<std::string> command_of(pid_t pid) {
  std::vector<std::string> words;
  std::ifstream file(fmt::format("/proc/{}/cmdline", pid));
  for (std::string word; std::getline(file, word, '\0');) words.push_back(word);
  if (words.empty()) words.push_back(kernel::read_file(fmt::format("/proc/{}/comm", pid)));
  return words;
}

Options options_recorded_in(const std::filesystem::path& path) {
  store::Session session(path);
  const store::Session::Snapshot snapshot(session);
  const auto integer = [&](const char* name) {
    const Cell value = session.info(name);
    const auto* number = std::get_if<std::int64_t>(&value);
    return number == nullptr ? std::nullopt : std::optional(*number);
  };
  Options options;
  options.command = split_words(plain_text(session.info(key::command)));
  options.directory = plain_text(session.info(key::directory));
  if (const Cell counters = session.info(key::counters); !is_missing(counters))
    options.counters = {plain_text(counters)};
  options.interval_ns = integer(key::interval_ns).value_or(options.interval_ns);
  options.duration_ns = integer(stop_after_key);
  options.max_size_bytes = integer(max_size_key);
  if (const Cell kinds = session.info(annotations_key); !is_missing(kinds))
    add_annotations(options.annotations, plain_text(kinds));
  options.causes = is_missing(session.info(causes_key));
  options.stacks = is_missing(session.info(no_stacks_key));
  if (const auto hz = integer(key::stacks); hz > 0 && hz <= highest_sample_hz) options.sample_hz = *hz;
  options.hardware_by_thread = !is_missing(session.info(per_thread_key));
  options.wait_all = !is_missing(session.info(wait_all_key));
  options.timed = split_words(plain_text(session.info(key::timed)));
  options.not_timed = split_words(plain_text(session.info(not_timed_key)));
  return options;
}

std::string label_for(const Options& options) {
  if (options.all_cpus) return "machine";
  return std::filesystem::path(options.pid ? command_of(*options.pid).front() : options.command.front())
      .filename();
}

void describe_start(store::SessionBuilder& builder, const Options& options, pid_t pid,
                    const Timebase& timebase) {
  for (const Formula& formula : options.formulas) builder.add_formula(formula);
  for (const std::string& budget : options.budgets) builder.add_budget(budget);
  std::error_code ignored;
  if (!options.all_cpus) {
    builder.set_info(key::command, join_words(options.pid ? command_of(pid) : options.command));
    const std::filesystem::path directory =
        options.pid
            ? std::filesystem::read_symlink(fmt::format("/proc/{}/cwd", pid), ignored)
            : std::filesystem::absolute(
                  options.directory.empty() ? std::filesystem::current_path(ignored) : options.directory,
                  ignored);
    builder.set_info(key::directory, cell_unless_empty(directory));
    if (const std::optional<std::string> commit = git_commit_of(directory))
      builder.set_info(key::git_commit, *commit);
    builder.set_info("pid", pid);
  }
  builder.set_info(key::target, options.all_cpus ? "machine" : options.pid ? "attached" : "launched");
  builder.set_info(key::start_time, fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr))));
  builder.set_info("origin_ns", timebase.origin_ns());
  builder.set_info(key::interval_ns, options.interval_ns);
  builder.set_info(key::counters, cell_unless_empty(fmt::to_string(fmt::join(options.counters, ","))));

  if (options.annotations.any()) builder.set_info(annotations_key, list_of(options.annotations));
  if (options.duration_ns) builder.set_info(stop_after_key, *options.duration_ns);
  if (options.max_size_bytes) builder.set_info(max_size_key, *options.max_size_bytes);
  if (!options.causes) builder.set_info(causes_key, "off");
  if (!options.stacks) builder.set_info(no_stacks_key, "on");
  if (options.hardware_by_thread) builder.set_info(per_thread_key, "on");
  if (options.wait_all) builder.set_info(wait_all_key, "on");
  if (!options.timed.empty()) builder.set_info(key::timed, join_words(options.timed));
  if (!options.not_timed.empty()) builder.set_info(not_timed_key, join_words(options.not_timed));

  utsname system{};
  uname(&system);
  builder.set_info("cpu", cpu_model());
  builder.set_info("cpus", std::ssize(kernel::online_cpus()));
  builder.set_info("architecture", std::string(static_cast<const char*>(system.machine)));
  builder.set_info("kernel", std::string(static_cast<const char*>(system.release)));
  builder.set_info(key::clock, clock_name(timebase.clock()));
  builder.set_info(key::clock_hz, std::llround(timebase.ticks_per_second()));
  builder.set_info("recorded_with", "cyclescope " CYCLESCOPE_VERSION);
}

}  // namespace cs::record
