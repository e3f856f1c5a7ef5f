// A line in any of perf stat's layouts: any text gives a sound count, or none.
#include "base/text.hpp"
#include "import/perf/perf_reading.hpp"

#include <cmath>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace cs::importing;
  PerfCsvParser csv;
  for (const std::string_view line : cs::split({reinterpret_cast<const char*>(data), size}, '\n')) {
    for (const std::optional<PerfReading>& reading :
         {parse_perf_text(line), parse_perf_json(line), csv.parse(line)}) {
      if (reading && (reading->event.empty() || reading->coverage < 0 || reading->coverage > 1 ||
                      reading->time_ns.value_or(0) < 0 || !std::isfinite(reading->value.value_or(0))))
        std::abort();
    }
  }
  return 0;
}
