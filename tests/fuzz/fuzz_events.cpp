// What -e and cyclescope::Counters take: any text gives events, or a reason.
#include "counters/request.hpp"
#include "probe/core/event_names.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  namespace perf = cyclescope::perf;
  const std::string_view text(reinterpret_cast<const char*>(data), size);

  perf::Event event;
  perf::Reason reason{};
  const bool parsed =
      perf::parse_event(text, event, reason, SOURCE_DIR "/tests/counters/hybrid") == perf::Parsed::event;
  if (parsed ? event.encoding_count < 1 || event.encoding_count > 2 : reason[0] == '\0') std::abort();

  try {
    const std::vector<cs::counters::Request> requests = cs::counters::parse_requests({{std::string(text)}});
    if (requests.empty() || requests.front().follows_leader) std::abort();
    for (const cs::counters::Request& request : requests) {
      if (request.name.empty() || request.event.has_value() == (request.from_proc != nullptr)) std::abort();
    }
  } catch (const cs::Error& error) {
    if (*error.what() == '\0') std::abort();
  }
  return 0;
}
