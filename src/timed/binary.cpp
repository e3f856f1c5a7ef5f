#include "timed/binary.hpp"

#include "symbols/debug_info.hpp"

#include <algorithm>
#include <cstring>

namespace cs::timed {
namespace {

using symbols::ElfImage;

std::string_view string_at(const ElfImage& image, std::size_t section, std::size_t offset) {
  const char* text = elf_strptr(image.elf(), section, offset);
  return text == nullptr ? "" : text;
}

struct FunctionSymbol {
  GElf_Sym entry;
  std::string_view name;
  std::string_view source;
};

void add_function_symbols(const ElfImage& image, const ElfImage::Section& section,
                          std::vector<FunctionSymbol>& all) {
  Elf_Data* data = elf_getdata(section.handle, nullptr);
  std::string_view source;
  GElf_Sym entry;
  for (int index = 0; data != nullptr && gelf_getsym(data, index, &entry) != nullptr; ++index) {
    const unsigned type = GELF_ST_TYPE(entry.st_info);
    const bool is_function =
        type == STT_FUNC || type == STT_GNU_IFUNC || (type == STT_NOTYPE && entry.st_size > 0);
    if (type != STT_FILE && (!is_function || entry.st_shndx == SHN_UNDEF || entry.st_shndx == SHN_ABS))
      continue;
    const std::string_view name = string_at(image, section.header.sh_link, entry.st_name);
    if (type == STT_FILE) {
      source = name;
    } else if (!name.empty()) {
      all.push_back({entry, name, GELF_ST_BIND(entry.st_info) == STB_LOCAL ? source : ""});
    }
  }
}

}  // namespace

std::unique_ptr<Binary> Binary::open(std::string path, symbols::FileRef file, pid_t user,
                                     bool uses_debuginfod) {
  std::unique_ptr<ElfImage> image = ElfImage::open(file);
  if (!image) return nullptr;
  return std::make_unique<Binary>(std::move(path), std::move(image), std::move(file), user, uses_debuginfod);
}

Binary::Binary(std::string path, std::unique_ptr<ElfImage> image, symbols::FileRef file, pid_t user,
               bool uses_debuginfod)
    : module_(symbols::Module::Kind::file, std::move(path), std::move(file)),
      uses_debuginfod_(uses_debuginfod),
      image_(std::move(image)) {
  module_.set_user(user, {});
  read_headers();
  std::vector<const ElfImage*> images{image_.get()};
  if (image_->section(".symtab") == nullptr) {
    symbols_image_ = symbols::DebugFiles(module_, uses_debuginfod).separate_file(*image_).image;
    if (!symbols_image_) symbols_image_ = symbols::embedded_symbols(*image_);
    if (symbols_image_) images.push_back(symbols_image_.get());
  }
  read_symbols(images);
  for (const ElfImage::Section& section : image_->sections()) {
    if (section.header.sh_type == SHT_RELA && (section.header.sh_flags & SHF_ALLOC) != 0)
      read_relocations(section);
  }
}

void Binary::read_headers() {
  GElf_Ehdr header{};
  is_x86_64_ = gelf_getehdr(image_->elf(), &header) != nullptr && header.e_ident[EI_CLASS] == ELFCLASS64 &&
               header.e_machine == EM_X86_64;
  has_fixed_addresses_ = header.e_type == ET_EXEC;
  GElf_Phdr segment;
  for (int index = 0; gelf_getphdr(image_->elf(), index, &segment) != nullptr; ++index) {
    if (segment.p_type != PT_INTERP) continue;
    const symbols::Bytes bytes = image_->bytes(segment.p_offset, segment.p_filesz);
    const auto* text = reinterpret_cast<const char*>(bytes.data());
    if (!bytes.empty()) loader_ = {text, strnlen(text, bytes.size())};
  }
  const ElfImage::Section* dynamic = image_->section(".dynamic");
  Elf_Data* data = dynamic == nullptr ? nullptr : elf_getdata(dynamic->handle, nullptr);
  GElf_Dyn entry;
  for (int index = 0; data != nullptr && gelf_getdyn(data, index, &entry) != nullptr; ++index) {
    if (entry.d_tag == DT_SONAME) soname_ = string_at(*image_, dynamic->header.sh_link, entry.d_un.d_val);
    relocates_code_ |=
        entry.d_tag == DT_TEXTREL || (entry.d_tag == DT_FLAGS && (entry.d_un.d_val & DF_TEXTREL) != 0);
  }
}

void Binary::read_symbols(const std::vector<const ElfImage*>& images) {
  std::vector<FunctionSymbol> all;
  for (const ElfImage* image : images) {
    for (const ElfImage::Section& section : image->sections()) {
      if (section.header.sh_type == SHT_SYMTAB || section.header.sh_type == SHT_DYNSYM)
        add_function_symbols(*image, section, all);
    }
  }
  std::ranges::sort(all, {}, [](const FunctionSymbol& symbol) { return symbol.entry.st_value; });
  for (const auto& [entry, name, source] : all) {
    if (!is_code(entry.st_value)) continue;
    if (bodies_.empty() || bodies_.back().address != entry.st_value)
      bodies_.push_back({.address = entry.st_value, .source = source});
    Body& body = bodies_.back();
    body.size = std::max(body.size, entry.st_size);
    body.is_chooser |= GELF_ST_TYPE(entry.st_info) == STT_GNU_IFUNC;
    if (source.empty()) body.source = {};
    if (std::ranges::find(body.symbols, unversioned(name)) == body.symbols.end())
      body.symbols.push_back(unversioned(name));
  }
  const symbols::SymbolTable table(images);
  has_all_symbols_ = table.is_complete();
  for (Body& body : bodies_) {
    const auto best = body.symbols.size() > 1 ? table.function_starting_at(body.address) : std::nullopt;
    if (!best) continue;
    if (const auto found = std::ranges::find(body.symbols, unversioned(best->name));
        found != body.symbols.end())
      std::iter_swap(found, body.symbols.begin());
  }
}

void Binary::read_relocations(const ElfImage::Section& section) {
  Elf_Scn* table = elf_getscn(image_->elf(), section.header.sh_link);
  GElf_Shdr table_header{};
  Elf_Data* names = gelf_getshdr(table, &table_header) == nullptr ? nullptr : elf_getdata(table, nullptr);
  Elf_Data* data = elf_getdata(section.handle, nullptr);
  GElf_Rela entry;
  for (int index = 0; data != nullptr && gelf_getrela(data, index, &entry) != nullptr; ++index) {
    const auto type = GELF_R_TYPE(entry.r_info);
    if (const auto target = static_cast<std::uint64_t>(entry.r_addend);
        type == R_X86_64_RELATIVE && is_code(target))
      code_pointers_.push_back(target);
    GElf_Sym symbol;
    if ((type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT) && names != nullptr &&
        gelf_getsym(names, static_cast<int>(GELF_R_SYM(entry.r_info)), &symbol) != nullptr)
      bindings_[entry.r_offset] = {
          string_at(*image_, table_header.sh_link, symbol.st_name),
          symbol.st_shndx == SHN_UNDEF ? std::nullopt : std::optional(symbol.st_value)};
  }
}

const Body* Binary::body_at(std::uint64_t address) const {
  const auto found = std::ranges::lower_bound(bodies_, address, {}, &Body::address);
  return found != bodies_.end() && found->address == address ? &*found : nullptr;
}

const Body* Binary::body_named(std::string_view symbol) const {
  const auto found = std::ranges::find_if(bodies_, [&](const Body& body) {
    return std::ranges::find(body.symbols, symbol) != body.symbols.end();
  });
  return found == bodies_.end() ? nullptr : &*found;
}

bool Binary::imports(std::string_view symbol) const {
  return std::ranges::any_of(bindings_, [&](const auto& binding) { return binding.second.symbol == symbol; });
}

std::string_view Binary::bound_to(std::uint64_t slot) const {
  const auto found = bindings_.find(slot);
  return found == bindings_.end() ? "" : found->second.symbol;
}

std::optional<std::uint64_t> Binary::own_target_of(std::uint64_t slot) const {
  const auto found = bindings_.find(slot);
  return found == bindings_.end() ? std::nullopt : found->second.own_address;
}

symbols::Bytes Binary::bytes_from(std::uint64_t address) const {
  for (const symbols::Module::Segment& segment : module_.segments()) {
    if (const std::uint64_t offset = address - segment.address; offset < segment.file_size)
      return image_->bytes(segment.file_offset + offset, segment.file_size - offset);
  }
  return {};
}

bool Binary::is_code(std::uint64_t address) const {
  return std::ranges::any_of(module_.segments(), [&](const symbols::Module::Segment& segment) {
    return segment.is_code && address - segment.address < segment.file_size;
  });
}

std::vector<std::string> Binary::inlined_functions() const {
  const symbols::DebugFiles files(module_, uses_debuginfod_);
  symbols::DebugFiles::Found separate{nullptr, path()};
  if (!symbols::DebugInfo::is_in(*image_)) separate = files.separate_file(*image_);
  const ElfImage& described = separate.image ? *separate.image : *image_;
  const auto info = symbols::DebugInfo::is_in(described)
                        ? symbols::DebugInfo::open(described, separate.path, files)
                        : nullptr;
  return info ? info->inlined_functions() : std::vector<std::string>();
}

}  // namespace cs::timed
