#include "symbols/demangle.hpp"

#include <algorithm>
#include <optional>

// Without this, libiberty declares a basename that clashes with the C library's.
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

namespace cs::symbols {
namespace {

constexpr std::size_t max_name_bytes = 2000;

std::string_view without_suffixes(std::string_view name) {
  name = name.substr(0, name.find('@'));
  for (const std::string_view suffix : {".cold", ".isra.", ".part.", ".constprop.", ".lto_priv.",
                                        ".localalias", ".llvm.", ".__uniq.", ".specialized."}) {
    // Go's names have dots too, as in main.coldStart.
    const std::size_t at = name.find(suffix);
    const std::size_t end = at + suffix.size();
    if (at != std::string_view::npos && (suffix.ends_with('.') || end == name.size() || name[end] == '.'))
      name = name.substr(0, at);
  }
  // A static variable within a C function is "lock.0".
  const std::size_t last = name.find_last_not_of("0123456789");
  if (last != std::string_view::npos && last > 0 && name[last] == '.') name = name.substr(0, last);
  return name;
}

using Demangler = int (*)(const char*, int, demangle_callbackref, void*);

std::optional<std::string> demangled_by(Demangler demangler, const std::string& symbol,
                                        int options = DMGL_NO_OPTS) {
  // A short symbol can stand for a name of any length, and only an exception stops the demangler.
  struct TooLong {};
  const auto append = [](const char* part, std::size_t size, void* into) {
    if (static_cast<std::string*>(into)->append(part, size).size() > max_name_bytes) throw TooLong();
  };
  std::string name;
  try {
    if (demangler(symbol.c_str(), options, append, &name) == 0) return std::nullopt;
  } catch (const TooLong&) {
    return name;
  }
  return name;
}

std::string readable(std::string_view symbol, int options) {
  // glibc calls its own functions by these aliases.
  if (symbol.starts_with("__GI_")) symbol.remove_prefix(5);
  std::string name(without_suffixes(symbol));
  if (is_mangled(name)) {
    // Rust's older symbols are valid C++ ones too.
    std::optional<std::string> demangled = demangled_by(rust_demangle_callback, name);
    if (!demangled) demangled = demangled_by(cplus_demangle_v3_callback, name, options);
    name = demangled.value_or(name);
    for (std::size_t tag = 0; (tag = name.find("[abi:", tag)) != std::string::npos;)
      name.erase(tag, std::min(name.find(']', tag), name.size()) - tag + 1);
  }
  return name.size() > max_name_bytes ? name.substr(0, max_name_bytes) + "..." : name;
}

}  // namespace

bool is_mangled(std::string_view symbol) { return symbol.starts_with("_Z") || symbol.starts_with("_R"); }

bool is_rust_symbol(std::string_view symbol) {
  return is_mangled(symbol) && demangled_by(rust_demangle_callback, std::string(without_suffixes(symbol)));
}

std::string readable_name(std::string_view symbol) { return readable(symbol, DMGL_NO_OPTS); }

std::string readable_signature(std::string_view symbol) {
  return readable(symbol, DMGL_PARAMS | DMGL_RET_DROP);
}

}  // namespace cs::symbols
