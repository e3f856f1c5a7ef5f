#include "timed/special.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace cs::timed {
namespace {

using Names = std::initializer_list<std::string_view>;

// The C library has most of its functions under several names, which differ in their underscores.
bool is_among(std::string_view symbol, Names names) {
  symbol.remove_prefix(std::min(symbol.find_first_not_of('_'), symbol.size()));
  return std::ranges::find(names, symbol) != names.end();
}

bool starts_with_one_of(std::string_view symbol, Names starts) {
  return std::ranges::any_of(starts, [&](std::string_view start) { return symbol.starts_with(start); });
}

bool defines_one_of(const Binary& binary, Names symbols) {
  return std::ranges::any_of(symbols,
                             [&](std::string_view symbol) { return binary.body_named(symbol) != nullptr; });
}

bool returns_twice(std::string_view symbol) {
  return is_among(symbol, {"setjmp", "sigsetjmp", "savectx", "getcontext", "swapcontext", "vfork", "Fork",
                           "clone", "clone3"});
}

bool is_go(const Binary& binary) {
  return std::ranges::any_of(Names{".go.buildinfo", ".note.go.buildid", ".gopclntab"},
                             [&](std::string_view name) { return binary.image().section(name) != nullptr; });
}

bool is_loader(const Binary& binary) { return binary.soname().starts_with("ld-linux"); }

}  // namespace

std::optional<Refusal> refusal_of_module(const Binary& binary) {
  if (is_loader(binary)) return Refusal::loader;
  if (binary.relocates_code()) return Refusal::relocated_code;
  // OCaml, Haskell, V8, HotSpot, Mono and .NET
  if (defines_one_of(binary, {"caml_start_program", "StgRun", "_ZN2v87Isolate7DisposeEv", "JVM_GC",
                              "mono_jit_init", "coreclr_initialize"}))
    return Refusal::stack_walking_runtime;
  if (binary.soname().starts_with("libunwind.")) return Refusal::unwinder;
  return std::nullopt;
}

std::optional<Refusal> refusal_by_name(std::string_view symbol) {
  if (returns_twice(symbol)) return Refusal::returns_twice;
  if (starts_with_one_of(
          symbol, {"_Unwind_", "uw_", "unw_", "__unw_", "__libunwind", "_ZN9libunwind", "__morestack"}) ||
      is_among(symbol, {"pthread_enable_asynccancel", "pthread_disable_asynccancel"}))
    return Refusal::unwinder;
  if (starts_with_one_of(symbol,
                         {"cyclescope_", "_ZN10cyclescope", "_ZNK10cyclescope", "_ZL16cyclescope_"}) ||
      is_among(symbol, {"clock_gettime", "dl_find_object"}))
    return Refusal::needed_by_probe;
  return std::nullopt;
}

bool needs_its_caller(std::string_view symbol) {
  return returns_twice(symbol) || is_among(symbol, {"dlopen", "dlmopen", "dlsym", "dlvsym"});
}

std::vector<Guard> guards_in(const Binary& binary) {
  std::vector<Guard> guards;
  const auto add = [&](plan::Role role, Names symbols) {
    for (const Body& body : binary.bodies()) {
      if (std::ranges::find_first_of(body.symbols, symbols) != body.symbols.end())
        guards.push_back({&body, role});
    }
  };
  if (is_loader(binary)) add(plan::Role::loader, {"_dl_debug_state"});
  if (binary.soname() == "libgcc_s.so.1") add(plan::Role::forced_unwind, {"_Unwind_ForcedUnwind"});
  if (binary.soname() == "libc.so.6") {
    add(plan::Role::long_jump, {"longjmp", "_longjmp", "siglongjmp", "__longjmp_chk"});
    add(plan::Role::needs_caller, {"dlopen", "dlmopen", "dlsym", "dlvsym", "vfork"});
    add(plan::Role::after_forced_unwind, {"__call_tls_dtors", "__pthread_unwind_next"});
  }
  return guards;
}

std::optional<std::string> why_unsafe_with(const Binary& binary) {
  if (is_go(binary)) return "it has Go code, whose runtime walks and moves its own stacks";
  if (defines_one_of(binary, {"_ULx86_64_step", "_Ux86_64_step"}) &&
      defines_one_of(binary, {"_Unwind_RaiseException", "unw_backtrace"}))
    return fmt::format(
        "it uses the unwinder of nongnu libunwind, in {}, which cannot unwind through a timed call",
        binary.file_name());
  return std::nullopt;
}

}  // namespace cs::timed
