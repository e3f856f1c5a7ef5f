#include "model/stacks.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace cs {

std::string Frame::location() const {
  return file.empty() || line == 0 ? "" : fmt::format("{}:{}", file, line);
}

const Frame* Stack::own_frame() const {
  const auto own =
      std::find_if(frames.rbegin(), frames.rend(), [](const FrameRef& frame) { return !frame->runtime; });
  return own == frames.rend() ? nullptr : own->get();
}

std::string Stack::text() const {
  std::string text = cut_short ? cut_short_name : "";
  for (const FrameRef& frame : frames) {
    if (!text.empty()) text += ';';
    const std::size_t start = text.size();
    text += frame->function;
    // A name may hold the separator, as Rust's [u8; 4] does.
    std::replace(text.begin() + static_cast<std::ptrdiff_t>(start), text.end(), ';', ':');
  }
  return text;
}

}  // namespace cs
