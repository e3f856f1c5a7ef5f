// Trace Event JSON, in any encoding, gzipped or not: any bytes give events, or a reason.
#include "bytes_file.hpp"
#include "import/json_objects.hpp"
#include "import/numbers.hpp"
#include "import/trace/trace_reader.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace cs::importing;
  cs::test::read_as_file(data, size, [](const std::filesystem::path& path) {
    Input input(path);
    read_trace(input, [](const TraceEvent& event) {
      const std::string_view arguments = event[TraceEvent::Field::args];
      if (!arguments.empty() && arguments.back() != (arguments.front() == '{' ? '}' : ']')) std::abort();
      if (members_of(without_spaces(arguments)) != members_of(arguments)) std::abort();
      if (std::abs(parse_scaled(event[TraceEvent::Field::ts], 3).value_or(0)) > std::int64_t{1} << 62)
        std::abort();
    });
  });
  return 0;
}
