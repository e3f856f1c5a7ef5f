#include "symbols/runtime.hpp"

#include <algorithm>
#include <initializer_list>

namespace cs::symbols {
namespace {

using Texts = std::initializer_list<std::string_view>;

bool starts_with_any(std::string_view text, Texts starts) {
  return std::ranges::any_of(starts, [&](std::string_view start) { return text.starts_with(start); });
}

bool contains_any(std::string_view text, Texts parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return text.find(part) != text.npos; });
}

bool is_one_of(std::string_view text, Texts all) { return std::ranges::find(all, text) != all.end(); }

// "libm.so.6" and "libm-2.31.so" are both "libm".
std::string_view library_stem(std::string_view file_name) {
  const std::size_t suffix = file_name.find(".so");
  if (suffix == std::string_view::npos) return {};
  return file_name.substr(0, std::min(suffix, file_name.find("-2.")));
}

bool is_standard_header(std::string_view source) {
  const std::size_t include = source.rfind("/include/");
  if (include == std::string_view::npos) return false;
  const std::string_view folder = source.substr(0, include + 1);
  std::string_view header = source.substr(include + 9);
  if (contains_any(folder, {"/lib/gcc/", "/lib/gcc-cross/", "/lib/clang/", "/lib64/clang/"})) return true;
  if (const std::size_t slash = header.find('/'); contains_any(header.substr(0, slash), {"-linux-"}))
    header.remove_prefix(slash + 1);
  if (header.starts_with("c++/")) return true;
  return (folder == "/usr/" || folder.ends_with("/usr/") || contains_any(folder, {"-linux-"})) &&
         (starts_with_any(header, {"bits/", "sys/"}) ||
          is_one_of(header, {"ctype.h", "pthread.h", "stdio.h", "stdlib.h", "string.h", "wchar.h"}));
}

bool is_rust_runtime(std::string_view name, std::string_view source) {
  const bool is_method_of_trait = name.starts_with('<');
  name.remove_prefix(std::min(name.find_first_not_of("<&*"), name.size()));
  const bool has_standard_name = starts_with_any(name, {"std::", "core::", "alloc::", "__rustc::"});
  if (source.empty()) return has_standard_name;
  // The program's own function has a line of the library's where it uses one of its macros.
  return contains_any(source, {"/rustc/", "/rustc-", "/rust/deps/", "/rustlib/src/"}) &&
         (has_standard_name || is_method_of_trait || name.starts_with("hashbrown::"));
}

}  // namespace

bool is_c_library(std::string_view file_name) {
  return is_one_of(library_stem(file_name), {"libc", "libpthread", "librt"}) ||
         starts_with_any(file_name, {"ld-musl-", "libc.musl-"});
}

bool is_runtime_library(std::string_view file_name) {
  const std::string_view stem = library_stem(file_name);
  return is_c_library(file_name) ||
         is_one_of(stem, {"ld", "libm", "libmvec", "libdl", "libstdc++", "libc++", "libc++abi", "libgcc_s",
                          "libatomic", "libasan", "libhwasan", "liblsan", "libtsan", "libubsan",
                          "libcyclescope", "libcyclescope-timed"}) ||
         starts_with_any(stem, {"ld-linux", "libclang_rt.", "libstd-"});
}

bool is_runtime_function(std::string_view name, std::string_view source, bool is_rust) {
  if (is_rust) return is_rust_runtime(name, source);
  if (is_one_of(name, {"_start", "__restore_rt", "execute_native_thread_routine"}) ||
      starts_with_any(
          name, {"cyclescope::", "__sanitizer", "__asan", "__tsan", "__lsan", "__msan", "__ubsan",
                 "__interceptor_", "__cxa_", "__cxxabiv1::", "__gxx_", "_Unwind_", "__libc_", "__rust_"}))
    return true;
  // A program may specialise a template of std, so the source decides where it is known.
  if (!source.empty())
    return is_standard_header(source) || contains_any(source, {"/include/cyclescope/", "/src/probe/core/"});
  return starts_with_any(
      name, {"std::", "__gnu_cxx::", "__gthread_", "operator new", "operator delete", "cyclescope_"});
}

}  // namespace cs::symbols
