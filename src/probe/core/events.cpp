// SPDX-License-Identifier: MIT
//
// Typed events and plotted values.
#include "names.hpp"
#include "process.hpp"
#include "ring.hpp"

namespace layout = cyclescope::layout;
namespace probe = cyclescope::probe;

void cyclescope::detail::write_event(std::string_view type, const BoundedText& text) noexcept {
  layout::Arena* arena = probe::recording_arena();
  if (arena == nullptr) return;
  const std::uint32_t name = probe::intern(*arena, layout::NameKind::event, type);
  const std::string_view bytes = text.view();
  const auto payload_words = static_cast<std::uint32_t>(2 + (bytes.size() + 7) / 8);

  probe::Ring ring(*arena);
  std::uint64_t* room = ring.reserve(1 + payload_words);
  if (room == nullptr) return probe::count_loss(*arena, layout::Loss::events);
  room[0] = layout::extended(layout::Type::event, name, payload_words);
  room[2] = bytes.size();
  std::memcpy(room + 3, bytes.data(), bytes.size());
  room[1] = probe::now(*arena);
  ring.publish(1 + payload_words);
}

void cyclescope_event(const char* type, const char* format, ...) {
  if (probe::recording_arena() == nullptr) return;
  const probe::KeepErrno keep_errno;
  std::va_list arguments;
  va_start(arguments, format);
  const cyclescope::detail::BoundedText text(format, arguments);
  va_end(arguments);
  cyclescope::detail::write_event(probe::view_of(type), text);
}

void cyclescope_value(const char* name, double value) {
  layout::Arena* arena = probe::recording_arena();
  if (arena == nullptr) return;
  const std::uint32_t id = probe::intern(*arena, layout::NameKind::value, probe::view_of(name));
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof bits);
  probe::Ring ring(*arena);
  if (!ring.write(layout::Type::value, id, {probe::now(*arena), bits})) {
    probe::count_loss(*arena, layout::Loss::values);
  }
}
