#include "query/earlier_run.hpp"

#include "base/shell_words.hpp"
#include "query/program.hpp"
#include "store/library.hpp"
#include "store/schema.hpp"
#include "store/session_file.hpp"

#include <fmt/chrono.h>
#include <sys/stat.h>

namespace cs::query {
namespace {

struct LibraryRun {
  std::filesystem::path path;
  std::string command;
  std::string program;
  // The date has whole seconds, and the monotonic clock orders the runs within one.
  std::pair<std::string, std::int64_t> start;
};

// It reads no names, so it is quick for any session. An import has no date, and its file's stands in.
std::optional<LibraryRun> library_run_at(const std::filesystem::path& path) {
  try {
    const std::unique_ptr<store::Database> database = store::open_session(path);
    const auto fact = [&](const char* key) {
      store::Query row = database->query("SELECT value FROM info WHERE key = ?", key);
      return row.next() ? row.text(0) : "";
    };
    const std::string command = fact(store::info_key::command);
    LibraryRun run{path,
                   command,
                   command.empty() ? fact(store::info_key::target)
                                   : program_of(split_words(command)).in(fact(store::info_key::directory)),
                   {fact(store::info_key::start_time),
                    database->integer("SELECT value FROM info WHERE key = 'origin_ns'")}};
    if (struct stat file{}; run.start.first.empty() && stat(path.c_str(), &file) == 0)
      run.start = {fmt::format("{:%FT%TZ}", fmt::gmtime(file.st_mtim.tv_sec)), file.st_mtim.tv_nsec};
    return run;
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::vector<LibraryRun> runs_latest_first() {
  std::vector<LibraryRun> runs;
  for (const std::filesystem::path& path : store::library_sessions()) {
    if (std::optional<LibraryRun> run = library_run_at(path)) runs.push_back(std::move(*run));
  }
  std::ranges::stable_sort(runs, std::greater(), &LibraryRun::start);
  return runs;
}

}  // namespace

std::filesystem::path run_before(const std::filesystem::path& session) {
  const std::optional<LibraryRun> own = library_run_at(session);
  if (!own) return {};
  std::filesystem::path of_program;
  for (const LibraryRun& run : runs_latest_first()) {
    if (run.start >= own->start || run.program != own->program) continue;
    if (run.command == own->command) return run.path;
    if (of_program.empty()) of_program = run.path;
  }
  return of_program;
}

std::filesystem::path latest_run() {
  const std::vector<LibraryRun> runs = runs_latest_first();
  return runs.empty() ? std::filesystem::path() : runs.front().path;
}

bool started_before(const std::filesystem::path& one, const std::filesystem::path& other) {
  const std::optional<LibraryRun> a = library_run_at(one);
  const std::optional<LibraryRun> b = library_run_at(other);
  return a && b && a->start < b->start;
}

}  // namespace cs::query
