// SPDX-License-Identifier: MIT
//
// What a client of the Instrumentation and Tracing Technology API loads from INTEL_LIBITTNOTIFY64. A process
// may have many clients, since each library links its own.
#include "../annotations/ranges.hpp"
#include "../annotations/texts.hpp"

#include <dlfcn.h>
#include <pthread.h>
#include <cyclescope/detail/common.hpp>

#include <new>

namespace cyclescope::annotations {
namespace {

// The client's structures. It makes domains and handles of its own until it has loaded us.

struct Domain {
  int is_on;
  const char* name;
  std::array<void*, 4> unused;
};

struct StringHandle {
  const char* text;
  void* wide_text;
  int has_lost_tags;  // the interface leaves this to us, and starts it at 0
  std::array<void*, 2> unused;
};

struct Id {
  std::uint64_t first;
  std::uint64_t second;
  std::uint64_t third;
};

struct Function {
  const char* name;
  void** pointer;
  void* initialiser;
  void* does_nothing;
  int group;
};

struct Client {
  std::array<unsigned char, 8> magic;
  std::array<long, 6> versions_and_flags;
  pthread_mutex_t mutex;
  std::array<void*, 3> library_handler_and_path;
  Function* functions;  // up to one with no name
};

enum class NumberType : int { unknown, u64, s64, u32, s32, u16, s16, float32, float64 };
constexpr int task_scope = 4;

static_assert(sizeof(Domain) <= sizeof KeptText::head && sizeof(StringHandle) <= sizeof KeptText::head);

std::string_view text_of(const StringHandle* handle) {
  if (handle != nullptr && handle->has_lost_tags != 0) count_lost_tag();
  return handle != nullptr && handle->text != nullptr ? handle->text : "";
}

std::uint64_t key_of(const Domain* domain, Id id) {
  auto key = reinterpret_cast<std::uint64_t>(domain);
  for (const std::uint64_t word : {id.first, id.second, id.third}) {
    key = (key ^ word) * 0x9e3779b97f4a7c15;
    key ^= key >> 32U;
  }
  return key > 1 ? key : 2;
}

std::uint64_t key_unless_null(const Domain* domain, Id id) {
  return (id.first | id.second | id.third) == 0 ? 0 : key_of(domain, id);
}

Domain* create_domain(const char* name) {
  static Domain spare{1, "(other domains)", {}};
  if (name == nullptr) return nullptr;
  KeptText* kept = keep_text(TextKind::domain, name, true, [](KeptText& made) {
    new (made.head) Domain{1, made.text().data(), {}};
  });
  return kept != nullptr ? reinterpret_cast<Domain*>(kept->head) : &spare;
}

// A handle is good for ever, so those of a program that puts a number in each would fill its memory. Once
// there is no room for them, they share a handle that has only the name.
StringHandle* create_handle(const char* text) {
  static StringHandle spare{"(other annotations)", nullptr, 1, {}};
  if (text == nullptr) return nullptr;
  KeptText* kept = find_text(TextKind::handle, text);
  if (kept == nullptr) {
    Label label(text);
    const std::string_view name = label.settle(nullptr);
    kept = keep_text(TextKind::handle, text, name == text, [](KeptText& made) {
      new (made.head) StringHandle{made.text().data(), nullptr, 0, {}};
    });
    if (kept == nullptr)
      kept = keep_text(TextKind::shared_handle, name, true, [](KeptText& made) {
        new (made.head) StringHandle{made.text().data(), nullptr, 1, {}};
      });
  }
  return kept != nullptr ? reinterpret_cast<StringHandle*>(kept->head) : &spare;
}

void begin_task(const Domain* domain, Id id, Id /*parent*/, const StringHandle* name) {
  push(domain, text_of(name), key_unless_null(domain, id));
}

void begin_function(const Domain* domain, Id id, Id /*parent*/, void* function) {
  Dl_info found{};
  const bool is_known =
      cyclescope_is_recording() && dladdr(function, &found) != 0 && found.dli_saddr == function;
  std::array<char, 32> address{};
  std::snprintf(address.data(), address.size(), "%p", function);
  push(domain, is_known ? found.dli_sname : address.data(), key_unless_null(domain, id));
}

// A time on a clock of the program's own cannot be placed, but the task's end must not end another.
void begin_task_at(const Domain* domain, const void* clock, std::uint64_t /*time*/, Id id, Id parent,
                   const StringHandle* name) {
  if (clock == nullptr) return begin_task(domain, id, parent, name);
  push_untimed(domain);
}

void begin_function_at(const Domain* domain, const void* clock, std::uint64_t /*time*/, Id id, Id parent,
                       void* function) {
  if (clock == nullptr) return begin_function(domain, id, parent, function);
  push_untimed(domain);
}

void end_task(const Domain* domain) { pop(domain); }
void end_task_at(const Domain* domain, const void* /*clock*/, std::uint64_t /*time*/) { pop(domain); }

void begin_overlapped(const Domain* domain, Id id, Id /*parent*/, const StringHandle* name) {
  start(key_of(domain, id), text_of(name));
}
void end_overlapped(const Domain* domain, Id id) { finish(key_of(domain, id)); }

// The complement keeps a frame apart from a task of the same id.
std::uint64_t key_of_frame(const Domain* domain, const Id* id) {
  const Id given = id != nullptr ? *id : Id{};
  return key_of(domain, {given.first, given.second, ~given.third});
}
void begin_frame(const Domain* domain, const Id* id) {
  if (domain != nullptr && domain->name != nullptr) start(key_of_frame(domain, id), domain->name);
}
void end_frame(const Domain* domain, const Id* id) { finish(key_of_frame(domain, id)); }

void add_marker(const Domain* /*domain*/, Id /*id*/, const StringHandle* name, int /*scope*/) {
  mark(text_of(name));
}

template <typename Number>
void tag_numbers(const Domain* domain, Id id, std::string_view key, std::size_t count, const void* data) {
  const auto at = [data](std::size_t index) {
    Number number{};
    std::memcpy(&number, static_cast<const char*>(data) + index * sizeof number, sizeof number);
    return number;
  };
  if (count == 1) return tag_range(domain, key_unless_null(domain, id), {key, detail::tag_value(at(0))});
  constexpr std::size_t longest_number = 32;
  std::array<char, detail::BoundedText::limit + 2 * longest_number> text;
  std::size_t size = 0;
  for (std::size_t index = 0; index < count && size <= detail::BoundedText::limit; ++index) {
    const int digits = std::is_integral_v<Number> ? 20 : std::is_same_v<Number, float> ? 7 : 15;
    size += static_cast<std::size_t>(std::snprintf(&text[size], longest_number, "%s%.*Lg",
                                                   index == 0 ? "[" : ", ", digits,
                                                   static_cast<long double>(at(index))));
  }
  text[size++] = ']';
  tag_range(domain, key_unless_null(domain, id), {key, detail::tag_text({text.data(), size})});
}

void add_numbers(const Domain* domain, Id id, const StringHandle* key, NumberType type, std::size_t count,
                 const void* data) {
  if (data == nullptr || count == 0 || !cyclescope_is_recording()) return;
  const std::string_view name = text_of(key);
  switch (type) {
    case NumberType::u64: return tag_numbers<std::uint64_t>(domain, id, name, count, data);
    case NumberType::s64: return tag_numbers<std::int64_t>(domain, id, name, count, data);
    case NumberType::u32: return tag_numbers<std::uint32_t>(domain, id, name, count, data);
    case NumberType::s32: return tag_numbers<std::int32_t>(domain, id, name, count, data);
    case NumberType::u16: return tag_numbers<std::uint16_t>(domain, id, name, count, data);
    case NumberType::s16: return tag_numbers<std::int16_t>(domain, id, name, count, data);
    case NumberType::float32: return tag_numbers<float>(domain, id, name, count, data);
    case NumberType::float64: return tag_numbers<double>(domain, id, name, count, data);
    default: return count_lost_tag();
  }
}

// A length of 0 or -1 means that the text ends with a null.
void add_text(const Domain* domain, Id id, const StringHandle* key, const char* text, std::size_t length) {
  if (text == nullptr) return;
  const std::size_t size = length == 0 || length == SIZE_MAX ? std::strlen(text) : strnlen(text, length);
  tag_range(domain, key_unless_null(domain, id), {text_of(key), detail::tag_text({text, size})});
}

void add_numbers_in_scope(const Domain* domain, int scope, const StringHandle* key, NumberType type,
                          std::size_t count, const void* data) {
  if (scope == task_scope) add_numbers(domain, {}, key, type, count, data);
}

void add_text_in_scope(const Domain* domain, int scope, const StringHandle* key, const char* text,
                       std::size_t length) {
  if (scope == task_scope) add_text(domain, {}, key, text, length);
}

void* our_function(std::string_view name) {
  void* found = nullptr;
  const auto offer = [&](std::string_view ours, auto* function) {
    if (name == ours) found = reinterpret_cast<void*>(function);
  };
  offer("__itt_domain_create", create_domain);
  offer("__itt_string_handle_create", create_handle);
  offer("__itt_task_begin", begin_task);
  offer("__itt_task_begin_fn", begin_function);
  offer("__itt_task_begin_ex", begin_task_at);
  offer("__itt_task_begin_fn_ex", begin_function_at);
  offer("__itt_task_end", end_task);
  offer("__itt_task_end_ex", end_task_at);
  offer("__itt_task_begin_overlapped", begin_overlapped);
  offer("__itt_task_end_overlapped", end_overlapped);
  offer("__itt_region_begin", begin_overlapped);
  offer("__itt_region_end", end_overlapped);
  offer("__itt_frame_begin_v3", begin_frame);
  offer("__itt_frame_end_v3", end_frame);
  offer("__itt_marker", add_marker);
  offer("__itt_metadata_add", add_numbers);
  offer("__itt_metadata_str_add", add_text);
  offer("__itt_metadata_add_with_scope", add_numbers_in_scope);
  offer("__itt_metadata_str_add_with_scope", add_text_in_scope);
  return found;
}

void serve(Client* client) {
  constexpr std::array<unsigned char, 8> magic{0xED, 0xAB, 0xAB, 0xEC, 0x0D, 0xEE, 0xDA, 0x30};
  if (client == nullptr || client->magic != magic) return;
  for (Function* function = client->functions; function->name != nullptr; ++function) {
    void* ours = our_function(function->name);
    __atomic_store_n(function->pointer, ours != nullptr ? ours : function->does_nothing, __ATOMIC_RELEASE);
  }
}

}  // namespace
}  // namespace cyclescope::annotations

// NOLINTNEXTLINE(bugprone-reserved-identifier): the client looks for this name
extern "C" __attribute__((visibility("default"))) void __itt_api_init(void* client, int /*groups*/) {
  cyclescope::annotations::serve(static_cast<cyclescope::annotations::Client*>(client));
}
