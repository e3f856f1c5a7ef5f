// Trace Event JSON, in any encoding, gzipped or not: any bytes give events, or a reason.
#include "bytes_file.hpp"
#include "import/json_flags.hpp"
#include "import/numbers.hpp"
#include "import/trace/trace_reader.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace cs::importing;
  cs::test::read_as_file(data, size, [](const std::filesystem::path& path) {
    Input input(path);
    read_trace(
        input,
        [](const TraceEvent& event) {
          const std::string json = to_json(event.arguments());
          rapidjson::StringStream text(json.c_str());
          rapidjson::BaseReaderHandler<> ignored;
          if (rapidjson::Reader().Parse<json_flags>(text, ignored).IsError()) std::abort();
          const std::string time(event[TraceEvent::Field::ts]);
          if (std::abs(parse_scaled(time, 3).value_or(0)) > std::int64_t{1} << 62) std::abort();
          // An exponent keeps a number off the quick path, and the two paths have to agree.
          if (time.find_first_of("eE") == std::string::npos &&
              parse_scaled(time, 3) != parse_scaled(time + "e0", 3))
            std::abort();
        },
        [](const TraceEvent&, std::int64_t line, std::string_view) {
          if (line < 1) std::abort();
        });
  });
  return 0;
}
