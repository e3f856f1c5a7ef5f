// A program's or a library's file, with its functions and what it asks of the loader.
#pragma once

#include "symbols/debug_files.hpp"
#include "symbols/symbol_table.hpp"

#include <map>

namespace cs::timed {

// The code at one address. The compiler may have made several of these from one function.
struct Body {
  std::uint64_t address = 0;
  std::uint64_t size = 0;                 // 0 if no symbol says
  std::vector<std::string_view> symbols;  // the one by which stacks name it comes first
  std::string_view source;                // the source file's name, where the symbol is private to that file
  bool is_chooser = false;                // an IFUNC's resolver
};

class Binary {
 public:
  // `file` is the one at `path` as the process `user`, or else this one, sees it. Returns null unless it is
  // ELF.
  static std::unique_ptr<Binary> open(std::string path, symbols::FileRef file, pid_t user,
                                      bool uses_debuginfod);
  Binary(std::string path, std::unique_ptr<symbols::ElfImage> image, symbols::FileRef file, pid_t user,
         bool uses_debuginfod);

  [[nodiscard]] const std::string& path() const { return module_.path(); }
  [[nodiscard]] std::string_view file_name() const { return module_.file_name(); }
  [[nodiscard]] const symbols::ElfImage& image() const { return *image_; }
  [[nodiscard]] bool is_x86_64() const { return is_x86_64_; }
  // These two are empty if it has none.
  [[nodiscard]] std::string_view soname() const { return soname_; }
  [[nodiscard]] std::string_view loader() const { return loader_; }
  [[nodiscard]] bool relocates_code() const { return relocates_code_; }
  [[nodiscard]] bool has_fixed_addresses() const { return has_fixed_addresses_; }
  [[nodiscard]] bool has_all_symbols() const { return has_all_symbols_; }

  // In order of address.
  [[nodiscard]] const std::vector<Body>& bodies() const { return bodies_; }
  [[nodiscard]] const Body* body_at(std::uint64_t address) const;
  [[nodiscard]] const Body* body_named(std::string_view symbol) const;
  [[nodiscard]] bool imports(std::string_view symbol) const;
  // The function whose address the loader puts in this word, or nothing.
  [[nodiscard]] std::string_view bound_to(std::uint64_t slot) const;
  // Where that function is, if this module defines it.
  [[nodiscard]] std::optional<std::uint64_t> own_target_of(std::uint64_t slot) const;
  // The addresses of its own code that the loader puts in its data.
  [[nodiscard]] const std::vector<std::uint64_t>& code_pointers() const { return code_pointers_; }

  // From the address to the end of what the file has of its segment.
  [[nodiscard]] symbols::Bytes bytes_from(std::uint64_t address) const;
  [[nodiscard]] bool is_code(std::uint64_t address) const;

  // The functions that its debug information says were inlined. It reads all of that, so it is slow.
  [[nodiscard]] std::vector<std::string> inlined_functions() const;

 private:
  struct Binding {
    std::string_view symbol;
    std::optional<std::uint64_t> own_address;
  };

  void read_headers();
  void read_symbols(const std::vector<const symbols::ElfImage*>& images);
  void read_relocations(const symbols::ElfImage::Section& section);

  symbols::Module module_;
  bool uses_debuginfod_;
  std::unique_ptr<symbols::ElfImage> image_;
  std::unique_ptr<symbols::ElfImage> symbols_image_;
  bool is_x86_64_ = false;
  bool relocates_code_ = false;
  bool has_fixed_addresses_ = false;
  bool has_all_symbols_ = false;
  std::string_view soname_;
  std::string_view loader_;
  std::vector<Body> bodies_;
  std::map<std::uint64_t, Binding> bindings_;
  std::vector<std::uint64_t> code_pointers_;
};

// Without the "@VERSION" that it may have.
inline std::string_view unversioned(std::string_view symbol) { return symbol.substr(0, symbol.find('@')); }

}  // namespace cs::timed
