// SPDX-License-Identifier: MIT
//
// What a client of the NVIDIA Tools Extension loads from NVTX_INJECTION64_PATH. A process may have many
// clients, since each library compiles its own.
#include "../annotations/ranges.hpp"
#include "../annotations/texts.hpp"

#include <cyclescope/detail/common.hpp>

#include <optional>

namespace cyclescope::annotations {
namespace {

// The client's structures and constants.

enum class PayloadType : std::int32_t { none, u64, s64, float64, u32, s32, float32 };
enum class MessageType : std::int32_t { none, narrow, wide, registered };

struct Attributes {
  std::uint16_t version;
  std::uint16_t size;
  std::uint32_t category;
  std::int32_t colour_type;
  std::uint32_t colour;
  PayloadType payload_type;
  std::int32_t reserved;
  std::array<char, 8> payload;
  MessageType message_type;
  const void* message;
};

using AnyFunction = void (*)();
struct Callbacks {
  std::size_t size;
  int (*get_functions)(int module, AnyFunction*** table, unsigned* count);
};

constexpr std::uint32_t callbacks_table = 1;
constexpr int core_module = 1;
constexpr int domains_module = 5;

// Text

// UTF-8, whatever the program's locale is. It is cut a little after the probe's own limit.
class Narrowed {
 public:
  explicit Narrowed(const wchar_t* text) {
    for (; text != nullptr && *text != 0 && size_ + 4 <= bytes_.size(); ++text) {
      auto code = static_cast<std::uint32_t>(*text);  // NOLINT(bugprone-signed-char-misuse): checked below
      if (code > 0x10FFFF || (code >= 0xD800 && code < 0xE000)) code = 0xFFFD;
      unsigned more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
      bytes_[size_++] = static_cast<char>(more == 0 ? code : 0xFF80U >> more | code >> 6 * more);
      while (more-- > 0) bytes_[size_++] = static_cast<char>(0x80U | (code >> 6 * more & 0x3FU));
    }
  }
  [[nodiscard]] std::string_view view() const { return {bytes_.data(), size_}; }

 private:
  std::array<char, detail::BoundedText::limit + 8> bytes_;
  std::size_t size_ = 0;
};

template <typename Use>
auto with_text(const char* text, Use use) {
  return use(std::string_view(text != nullptr ? text : ""));
}

template <typename Use>
auto with_text(const wchar_t* text, Use use) {
  return use(Narrowed(text).view());
}

bool is_whole(const Attributes* attributes) {
  return attributes != nullptr && attributes->size >= sizeof(Attributes);
}

template <typename Use>
auto with_text(const Attributes* attributes, Use use) {
  const void* message = is_whole(attributes) ? attributes->message : nullptr;
  switch (message != nullptr ? attributes->message_type : MessageType::none) {
    case MessageType::narrow: return with_text(static_cast<const char*>(message), use);
    case MessageType::wide: return with_text(static_cast<const wchar_t*>(message), use);
    case MessageType::registered: return use(static_cast<const KeptText*>(message)->text());
    default: return use(std::string_view());
  }
}

// Tags

template <typename Number>
cyclescope_tag_part payload_as(const Attributes& attributes) {
  Number number{};
  std::memcpy(&number, attributes.payload.data(), sizeof number);
  return detail::tag_value(number);
}

template <typename Letter>
std::optional<cyclescope_tag_part> payload_of(const Letter* /*text*/) {
  return std::nullopt;
}

std::optional<cyclescope_tag_part> payload_of(const Attributes* attributes) {
  switch (is_whole(attributes) ? attributes->payload_type : PayloadType::none) {
    case PayloadType::u64: return payload_as<std::uint64_t>(*attributes);
    case PayloadType::s64: return payload_as<std::int64_t>(*attributes);
    case PayloadType::float64: return payload_as<double>(*attributes);
    case PayloadType::u32: return payload_as<std::uint32_t>(*attributes);
    case PayloadType::s32: return payload_as<std::int32_t>(*attributes);
    case PayloadType::float32: return payload_as<float>(*attributes);
    default: return std::nullopt;
  }
}

template <typename Message>
void add_tags(const void* domain, std::uint64_t key, const Message* message) {
  if (const auto payload = payload_of(message)) tag_range(domain, key, {"payload", *payload});
  if constexpr (std::is_same_v<Message, Attributes>) {
    if (is_whole(message) && message->category != 0)
      tag_range(domain, key, {"category", cyclescope_tag_unsigned(message->category)});
  }
}

// The client's functions. A Message is a char, a wchar_t or Attributes, and the default domain is null.

template <typename Message>
void mark_in(const void* /*domain*/, const Message* message) {
  std::array<char, 32> number{};
  if (const auto payload = cyclescope_is_recording() ? payload_of(message) : std::nullopt) {
    double real = 0;
    std::memcpy(&real, &payload->bits, sizeof real);
    if (payload->kind == CYCLESCOPE_TAG_SIGNED_) {
      std::snprintf(number.data(), number.size(), "%lld", static_cast<long long>(payload->bits));
    } else if (payload->kind == CYCLESCOPE_TAG_UNSIGNED_) {
      std::snprintf(number.data(), number.size(), "%llu", static_cast<unsigned long long>(payload->bits));
    } else {
      std::snprintf(number.data(), number.size(), "%.*g", payload->kind == CYCLESCOPE_TAG_FLOAT_ ? 7 : 15,
                    real);
    }
  }
  with_text(message, [&](std::string_view text) { mark(text, number.data()); });
}

std::atomic<std::uint64_t> next_range{2};

template <typename Message>
std::uint64_t start_in(const void* domain, const Message* message) {
  const std::uint64_t key = next_range.fetch_add(1, std::memory_order_relaxed);
  with_text(message, [key](std::string_view text) { start(key, text); });
  add_tags(domain, key, message);
  return key;
}

template <typename Message>
int push_in(const void* domain, const Message* message) {
  const int level = with_text(message, [domain](std::string_view text) { return push(domain, text); });
  add_tags(domain, 0, message);
  return level;
}

template <auto Function, typename Message>
auto in_default_domain(const Message* message) {
  return Function(nullptr, message);
}

void finish_in(const void* /*domain*/, std::uint64_t key) { finish(key); }
int pop_in_default_domain() { return pop(nullptr); }

template <typename Letter>
const void* register_text(const void* /*domain*/, const Letter* letters) {
  return with_text(letters, [](std::string_view text) {
    const std::string_view name = Label(text).settle(nullptr);
    if (const KeptText* kept = keep_text(TextKind::handle, text, name == text)) return kept;
    count_lost_tag();
    return static_cast<const KeptText*>(keep_text(TextKind::handle, name));
  });
}

template <typename Letter>
const void* create_domain(const Letter* letters) {
  return with_text(letters, [](std::string_view text) { return keep_text(TextKind::domain, text); });
}

// One module's table, in which each function has a number.
class Module {
 public:
  Module(const Callbacks& callbacks, int id) {
    if (callbacks.get_functions(id, &table_, &count_) == 0) table_ = nullptr;
  }

  template <typename Function>
  void offer(unsigned number, Function* function) const {
    if (table_ != nullptr && number < count_ && table_[number] != nullptr)
      *table_[number] = reinterpret_cast<AnyFunction>(function);
  }

 private:
  AnyFunction** table_ = nullptr;
  unsigned count_ = 0;
};

template <typename Message>
void offer_in_default_domain(const Module& core, unsigned first) {
  core.offer(first, &in_default_domain<mark_in<Message>, Message>);
  core.offer(first + 3, &in_default_domain<start_in<Message>, Message>);
  core.offer(first + 7, &in_default_domain<push_in<Message>, Message>);
}

bool serve(const void* (*get_table)(std::uint32_t)) {
  const auto* callbacks = static_cast<const Callbacks*>(get_table(callbacks_table));
  if (callbacks == nullptr || callbacks->size < sizeof(Callbacks)) return false;
  const Module core(*callbacks, core_module);
  offer_in_default_domain<Attributes>(core, 1);
  offer_in_default_domain<char>(core, 2);
  offer_in_default_domain<wchar_t>(core, 3);
  core.offer(7, &finish);
  core.offer(11, &pop_in_default_domain);

  const Module domains(*callbacks, domains_module);
  domains.offer(1, &mark_in<Attributes>);
  domains.offer(2, &start_in<Attributes>);
  domains.offer(3, &finish_in);
  domains.offer(4, &push_in<Attributes>);
  domains.offer(5, &pop);
  domains.offer(10, &register_text<char>);
  domains.offer(11, &register_text<wchar_t>);
  domains.offer(12, &create_domain<char>);
  domains.offer(13, &create_domain<wchar_t>);
  return true;
}

}  // namespace
}  // namespace cyclescope::annotations

extern "C" __attribute__((visibility("default"))) int InitializeInjectionNvtx2(
    const void* (*get_table)(std::uint32_t)) {
  return cyclescope::annotations::serve(get_table) ? 1 : 0;
}
