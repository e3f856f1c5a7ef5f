#include "import/import.hpp"

#include "base/text.hpp"
#include "import/importers.hpp"
#include "import/rocprof/imported_formulas.hpp"
#include "import/rocprof/rocprof_columns.hpp"
#include "store/library.hpp"
#include "store/schema.hpp"

#include <sqlite3.h>

namespace cs::importing {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t examined_bytes = 256U << 10U;
constexpr Skip short_gzip{"cut-off-gzip", "whatever came after the point where the gzip data stops short"};

bool has(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

void refuse_binary(const Input& input, std::string_view start) {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 6> known{{
      {"SQLite format 3\0"sv, "an SQLite database; have rocprofv3 write CSV with --output-format csv"},
      {"PERFILE2", "from perf record; import what perf stat prints"},
      {"PK\x03\x04", "a zip archive or a workbook; unpack it, or save it as CSV"},
      {"\x28\xB5\x2F\xFD", "packed with zstd; unpack it first"},
      {"\xFD"
       "7zXZ",
       "packed with xz; unpack it first"},
      {"BZh9", "packed with bzip2; unpack it first"},
  }};
  for (const auto& [magic, what] : known) {
    if (start.starts_with(magic)) throw Error("'{}' is {}", input.name(), what);
  }
  if (trim(start).empty()) throw Error("'{}' is empty", input.name());
}

bool is_trace(std::string_view start) {
  const std::string_view text = trim(start);
  if (!text.starts_with('[') && !text.starts_with('{')) return false;
  if (has(text, R"("traceEvents")") || has(text, R"("ph")")) return true;
  // What a program printed before perf did may start in the same way.
  const std::string_view inside = trim(text.substr(1));
  return !has(text, R"("counter-value")") && !has(text, "Performance counter stats") &&
         !has(text, "task-clock") && !has(text, "cycles") &&
         (inside.empty() || std::string_view("\"{[]}").find(inside.front()) != std::string_view::npos);
}

bool is_rocprof(std::string_view start) {
  constexpr int examined_lines = 200;
  for (int line = 0; line < examined_lines && !start.empty(); ++line) {
    const std::size_t end = std::min(start.find_first_of("\r\n"), start.size() - 1) + 1;
    if (parse_rocprof_header(start.substr(0, end))) return true;
    start.remove_prefix(end);
  }
  return false;
}

// Why a file that is nearly of a known kind is not one.
std::string_view hint_for(std::string_view start) {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 6> hints{{
      {"\0"sv, "; it is binary, or UTF-16 with no BOM, which needs saving as UTF-8"},
      {R"("ph")", "; a trace has to start with its '[' or '{', so remove the text before that"},
      {"counter-value", "; perf's JSON has to have one object on each line"},
      {"Performance counter stats", "; the report has no counts, as with --metric-only"},
      {"gpu-id", "; its header has no KernelName"},
      {"Agent_Id", "; its header has no Kernel_Name"},
  }};
  const auto* hint =
      std::find_if(hints.begin(), hints.end(), [&](const auto& other) { return has(start, other.first); });
  return hint == hints.end() ? "" : hint->second;
}

// Returns the format's name.
std::string_view read(Input& input, ImportedSession& session) {
  const std::string_view start = input.peek(examined_bytes);
  refuse_binary(input, start);
  if (is_trace(start)) {
    import_trace(input, session);
    return "Trace Event JSON";
  }
  if (is_rocprof(start)) {
    import_rocprof(input, session);
    return "rocprof CSV";
  }
  if (has(start, "<metric") || has(start, "architectures:"))
    throw Error("'{}' holds definitions of counters; give it to --definitions", input.name());
  const std::string_view hint = hint_for(start);
  if (import_perf_stat(input, session)) return "perf stat";
  throw Error("'{}' is not perf stat's counts, Trace Event JSON or rocprof's CSV{}", input.name(), hint);
}

}  // namespace

bool is_session(const std::filesystem::path& path) {
  if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored)) return false;
  try {
    // Its main file alone, and whatever the rest of it is like.
    store::Database database(path, store::Database::Access::read_immutable);
    database.run("PRAGMA writable_schema = ON");
    return database.integer("PRAGMA application_id") == store::application_id;
  } catch (const store::DatabaseError& error) {
    return error.code() == SQLITE_CORRUPT;
  }
}

std::string import_file(const ImportRequest& request) {
  if (is_session(request.input)) throw Error("'{}' is already a session", request.input.string());
  if (store::is_same_file(request.input, request.output))
    throw Error("'{}' is the file to import; choose another name for the session", request.output.string());
  if (request.definitions.empty() && !request.gpu.empty()) throw Error("--gpu needs --definitions FILE");
  const GpuDefinitions definitions =
      request.definitions.empty() ? GpuDefinitions() : read_gpu_definitions(request.definitions, request.gpu);
  ImportedSession session(request);
  Input input(request.input,
              [&](double share) { session.report_progress(share * ImportedSession::reading_share); });
  const std::string_view format = read(input, session);
  if (input.cut_off()) session.skip(short_gzip);
  add_formulas(session, definitions, request.formulas);
  return session.finish(format);
}

}  // namespace cs::importing
