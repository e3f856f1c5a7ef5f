#include "import/trace/trace_names.hpp"

namespace cs::importing {

// These are the categories of Kineto, old and new, and of ONNX Runtime. Chrome's "gpu" is work on the CPU.
TraceNames::Use TraceNames::of_call(std::string_view category) {
  const bool on_gpu = category == "kernel" || category == "Kernel" || category == "Memcpy" ||
                      category == "Memset" || category == "gpu_memcpy" || category == "gpu_memset" ||
                      category == "gpu_user_annotation" || category == "gpu_user_Annotation";
  return on_gpu ? Use::gpu_scope : Use::scope;
}

NameId TraceNames::find(Use use, std::string_view text) {
  if (const auto found = known(use).find(text); found != known(use).end()) return found->second;
  const auto added = known(use).emplace(text, NameId{static_cast<std::uint32_t>(names_.size())}).first;
  names_.emplace_back(use, added->first);
  bytes_ += text.size();
  return added->second;
}

std::vector<NameId> TraceNames::write(store::SessionBuilder& builder) {
  std::vector<NameId> ids;
  ids.reserve(names_.size());
  for (const auto& [use, written] : names_) {
    std::string text(written.empty() ? "(no name)" : written);
    if (use == Use::gpu_scope && known(Use::scope).contains(written)) text += " (GPU)";
    ids.push_back(builder.name(use == Use::event_type ? NameKind::event_type : NameKind::scope, text));
  }
  return ids;
}

}  // namespace cs::importing
