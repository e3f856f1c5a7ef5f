// A whole import: any bytes give a session that answers every question, or a reason and no file.
#include "bytes_file.hpp"
#include "export/trace_export.hpp"
#include "import/import.hpp"
#include "query/tables.hpp"

#include <sstream>

namespace {

void check(const std::filesystem::path& path) try {
  cs::store::Session session(path);
  for (const char* table :
       {"scopes", "counters", "samples", "events", "event-types", "calls", "tags", "losses"})
    cs::query::answer(session, table);
  std::ostringstream trace;
  cs::exporting::export_trace(session, {}, trace);
} catch (const cs::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  std::abort();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  std::string folder = std::filesystem::temp_directory_path() / "cyclescope-fuzz-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) std::abort();
  cs::test::read_as_file(data, size, [output = folder + "/s.cyclescope"](const std::filesystem::path& path) {
    cs::importing::import_file({path, output});
    check(output);
    std::filesystem::remove(output);
  });
  if (rmdir(folder.c_str()) != 0) std::abort();
  return 0;
}
