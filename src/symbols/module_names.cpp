#include "symbols/module_names.hpp"

#include "base/text.hpp"
#include "symbols/demangle.hpp"
#include "symbols/runtime.hpp"

#include <fmt/format.h>

namespace cs::symbols {
namespace {

std::string bounded_text(std::string_view text) {
  constexpr std::size_t max_bytes = 4096;
  return to_valid_utf8(text.substr(0, max_bytes));
}

}  // namespace

Frame unnamed_frame(const Module& module, std::uint64_t offset) {
  const bool has_file = module.kind() == Module::Kind::file;
  return {.function = bounded_text(fmt::format("{}+{:#x}", module.file_name(), offset)),
          .module = has_file ? bounded_text(module.path()) : "",
          .named = false,
          .runtime = !has_file || is_runtime_library(module.file_name())};
}

std::unique_ptr<ModuleNames> ModuleNames::open(Module& module, bool uses_debuginfod) {
  std::unique_ptr<ElfImage> image = ElfImage::open(module.file());
  return image ? std::make_unique<ModuleNames>(module, std::move(image), uses_debuginfod) : nullptr;
}

ModuleNames::ModuleNames(const Module& module, std::unique_ptr<ElfImage> image, bool uses_debuginfod)
    : image_(std::move(image)), bounds_(*image_) {
  const DebugFiles files(module, uses_debuginfod);
  std::string path = module.path();
  if (!DebugInfo::is_in(*image_)) {
    DebugFiles::Found found = files.separate_file(*image_);
    debug_image_ = std::move(found.image);
    path = found.path;
  }
  std::vector<const ElfImage*> images{image_.get()};
  if (!image_->section(".symtab")) {
    if (!debug_image_) embedded_image_ = embedded_symbols(*image_);
    if (debug_image_ || embedded_image_)
      images.push_back(debug_image_ ? debug_image_.get() : embedded_image_.get());
  }
  symbols_.emplace(images);
  const ElfImage& described = debug_image_ ? *debug_image_ : *image_;
  if (!DebugInfo::is_in(described)) return;
  debug_info_ = DebugInfo::open(described, path, files);
  has_unreadable_lines_ = !debug_info_;
}

std::vector<Frame> ModuleNames::frames_at(const Address& address) {
  const Module& module = *address.module;
  image_->count_lookup();
  if (debug_image_) debug_image_->count_lookup();
  const std::optional<Bounds> bounds = bounds_.find(address.value);
  const std::uint64_t start = bounds ? bounds->start : address.value;
  std::optional<Symbol> symbol = symbols_->function_at(address.value);
  if (!symbol) symbol = symbols_->function_starting_at(address.value);
  if (!symbol) symbol = symbols_->function_starting_at(start);

  std::vector<SourceFrame> sources;
  if (debug_info_) sources = debug_info_->frames_at(address.value);
  if (sources.empty() || address.is_whole_function) sources.resize(1);
  if (address.is_whole_function) sources[0].line = 0;
  if (symbol) {
    // The demangler refuses the longest symbols.
    std::string name = readable_name(symbol->name);
    if (!is_mangled(name) || sources[0].function.empty()) sources[0].function = std::move(name);
    sources[0].is_rust = is_rust_symbol(symbol->name);
  }

  Frame base = unnamed_frame(module, start);
  base.runtime = base.runtime || image_->stubs_at(address.value) != nullptr ||
                 (start == module.entry() && !module.lacks_loader()) ||
                 (module.lacks_loader() && symbols_->is_in_static_c_library(address.value));
  std::vector<Frame> frames;
  for (const SourceFrame& source : sources) {
    Frame frame = base;
    frame.named = !source.function.empty();
    frame.inlined = !frames.empty();
    if (frame.named) frame.function = bounded_text(source.function);
    if (source.line != 0) frame.file = bounded_text(source.file);
    frame.line = source.line;
    frame.runtime = frame.runtime || is_runtime_function(source.function, source.file, source.is_rust);
    frames.push_back(std::move(frame));
  }
  return frames;
}

std::string ModuleNames::variable_at(std::uint64_t address) const {
  const std::optional<Symbol> symbol = symbols_->variable_at(address);
  if (!symbol) return {};
  const std::string name = bounded_text(readable_name(symbol->name));
  return address == symbol->start ? name : fmt::format("{}+{:#x}", name, address - symbol->start);
}

bool ModuleNames::has_changed() const {
  return image_->file().has_changed() || (debug_image_ && debug_image_->file().has_changed()) ||
         (debug_info_ && debug_info_->has_changed());
}

std::size_t ModuleNames::weight_bytes() const {
  return symbols_->weight_bytes() + bounds_.weight_bytes() + added_weight_bytes() +
         (embedded_image_ ? embedded_image_->bytes().size() : 0) +
         (debug_info_ ? debug_info_->opening_weight_bytes() : 0);
}

std::size_t ModuleNames::added_weight_bytes() const {
  return debug_info_ ? debug_info_->added_weight_bytes() : 0;
}

}  // namespace cs::symbols
