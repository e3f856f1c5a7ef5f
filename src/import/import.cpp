#include "import/import.hpp"

#include "base/text.hpp"
#include "formula/formula_set.hpp"
#include "import/perf/perf_import.hpp"
#include "import/rocprof/derived_metrics.hpp"
#include "import/rocprof/rocprof_import.hpp"
#include "import/trace/trace_import.hpp"
#include "store/library.hpp"
#include "store/schema.hpp"

#include <sqlite3.h>

namespace cs::importing {
namespace {

using namespace std::string_view_literals;

// The first importer that claims a file reads it. perf's claims every file, so it stays last.
std::vector<Importer> importers() { return {trace_importer(), rocprof_importer(), perf_importer()}; }

constexpr Skip short_gzip{"cut-off-gzip", "whatever came after the point where the gzip data stops short"};

void refuse_binary(const Input& input, std::string_view start) {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 6> known{{
      {"SQLite format 3\0"sv,
       "an SQLite database; if it is rocprofv3's, run 'rocpd convert -i FILE --output-format csv', and "
       "import "
       "the kernel trace or the counter collection that this writes"},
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

// Why a file that no importer reads was refused, if its start gives a clue.
std::string advice_for(std::string_view start) {
  if (has(start, "\0"sv)) return "; it is binary, or UTF-16 with no BOM, which needs saving as UTF-8";
  for (const Importer& importer : importers()) {
    for (const Hint& hint : importer.hints) {
      if (has(start, hint.sign)) return fmt::format("; {}", hint.advice);
    }
  }
  return {};
}

// Returns the format's name.
std::string_view read(Input& input, ImportedSession& session) {
  const std::string start(input.peek(examined_bytes));
  refuse_binary(input, start);
  const std::vector<Importer> all = importers();
  const auto chosen =
      std::find_if(all.begin(), all.end(), [&](const Importer& importer) { return importer.claims(start); });
  if (chosen != all.end() && chosen->read(input, session)) return chosen->format;
  std::vector<std::string_view> formats(all.size());
  std::transform(all.begin(), all.end(), formats.begin(), std::mem_fn(&Importer::format));
  throw Error("'{}' is in none of the formats that can be imported ({}){}", input.name(),
              fmt::join(formats, ", "), advice_for(start));
}

// Only a mistake in one of the user's own formulas is an error. A derived metric keeps its problem.
void save_formulas(store::SessionBuilder& builder, std::vector<Formula> formulas,
                   std::span<const Formula> given) {
  formulas.insert(formulas.end(), given.begin(), given.end());
  std::vector<std::string> counters;
  for (const Counter& counter : builder.counters()) {
    if (counter.is_listed()) counters.push_back(counter.name);
  }
  const formula::FormulaSet set(formulas, counters);
  for (const Formula& formula : given) {
    if (const auto& problem = set.problem(set.find(formula.name).value()))
      throw formula::FormulaError(*problem);
  }
  for (const Formula& formula : formulas) builder.add_formula(formula);
}

}  // namespace

bool is_session(const std::filesystem::path& path) {
  if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored)) return false;
  try {
    // This reads only the header: an immutable file needs no log, and a writable schema may be damaged.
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
  ImportedSession session(request, definitions);
  Input input(request.input,
              [&](double share) { session.report_progress(share * ImportedSession::reading_share); });
  const std::string_view format = read(input, session);
  if (input.cut_off()) session.skip(short_gzip);
  std::vector<Formula> derived;
  if (!request.definitions.empty()) derived = apply_definitions(session, definitions, request.formulas);
  save_formulas(session.builder(), std::move(derived), request.formulas);
  return session.finish(format);
}

}  // namespace cs::importing
