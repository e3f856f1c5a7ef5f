#include "symbols/debug_files.hpp"

#include "symbols/mapped_file.hpp"

#include <elfutils/libdwelf.h>
#include <fmt/format.h>
#include <lzma.h>

#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>

namespace cs::symbols {
namespace {

constexpr const char* debug_folder = "/usr/lib/debug";

std::string path_by_build_id(const std::string& id) {
  std::string digits;
  for (const char byte : id) digits += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  return fmt::format("{}/.build-id/{}/{}.debug", debug_folder, digits.substr(0, 2), digits.substr(2));
}

std::string folder_of(const std::string& path) { return std::filesystem::path(path).parent_path(); }

// The library is loaded only when the user asks for it, so nothing else can reach the network.
void* debuginfod_library() {
  static void* const library = dlopen("libdebuginfod.so.1", RTLD_NOW | RTLD_LOCAL);
  return library;
}

FileRef fetch_from_debuginfod(const std::string& build_id) {
  void* const library = debuginfod_library();
  if (!library) return nullptr;
  const auto begin = reinterpret_cast<void* (*)()>(dlsym(library, "debuginfod_begin"));
  const auto end = reinterpret_cast<void (*)(void*)>(dlsym(library, "debuginfod_end"));
  const auto find =
      reinterpret_cast<int (*)(void*, const char*, int, char**)>(dlsym(library, "debuginfod_find_debuginfo"));
  if (!begin || !end || !find) return nullptr;
  const std::unique_ptr<void, void (*)(void*)> client(begin(), end);
  if (!client) return nullptr;
  FileDescriptor fd(find(client.get(), build_id.data(), static_cast<int>(build_id.size()), nullptr));
  return fd ? std::make_shared<const OpenFile>(std::move(fd)) : nullptr;
}

}  // namespace

DebugFiles::DebugFiles(const Module& module, bool uses_debuginfod)
    : module_path_(module.path()), root_(root_of(module.user())), uses_debuginfod_(uses_debuginfod) {}

template <typename Accept>
DebugFiles::Found DebugFiles::first_of(const std::vector<std::string>& paths, Accept accept) const {
  for (const std::string& path : paths) {
    for (const std::string& root : {root_, std::string()}) {
      std::unique_ptr<ElfImage> image = ElfImage::open(OpenFile::open(root + path));
      if (image && !image->is_truncated() && accept(*image)) return {std::move(image), path};
    }
  }
  return {};
}

DebugFiles::Found DebugFiles::downloaded(const std::string& build_id) const {
  if (!uses_debuginfod_ || build_id.empty()) return {};
  std::unique_ptr<ElfImage> image = ElfImage::open(fetch_from_debuginfod(build_id));
  return image && image->build_id() == build_id ? Found{std::move(image)} : Found{};
}

DebugFiles::Found DebugFiles::separate_file(const ElfImage& image) const {
  const std::string id = image.build_id();
  std::vector<std::string> paths;
  if (!id.empty()) paths.push_back(path_by_build_id(id));
  GElf_Word checksum = 0;
  if (const char* link = dwelf_elf_gnu_debuglink(image.elf(), &checksum)) {
    const std::string folder = folder_of(module_path_);
    for (const std::string& place : {folder, folder + "/.debug", debug_folder + folder})
      paths.push_back(place + '/' + link);
  }
  Found found = first_of(paths, [&](const ElfImage& candidate) {
    if (candidate.file().version() == image.file().version()) return false;
    if (!id.empty()) return candidate.build_id() == id;
    const Bytes all = candidate.bytes();
    return lzma_crc32(reinterpret_cast<const std::uint8_t*>(all.data()), all.size(), 0) == checksum;
  });
  return found.image ? std::move(found) : downloaded(id);
}

DebugFiles::Found DebugFiles::shared_file(const std::string& name, const std::string& build_id,
                                          const std::string& referrer) const {
  const std::string path = name.starts_with('/') ? name : folder_of(referrer) + '/' + name;
  // Some distributions' debug files are links, whose relative name is from the folder of the real file.
  const std::string usual = fmt::format("{}/.dwz/{}", debug_folder, name.substr(name.rfind('/') + 1));
  Found found = first_of({path, path_by_build_id(build_id), usual},
                         [&](const ElfImage& candidate) { return candidate.build_id() == build_id; });
  return found.image ? std::move(found) : downloaded(build_id);
}

std::string why_debuginfod_gave_nothing() {
  if (!debuginfod_library()) return "--debuginfod needs libdebuginfod, which is not installed.";
  const char* servers = std::getenv("DEBUGINFOD_URLS");
  if (!servers || *servers == '\0') return "--debuginfod needs a server in DEBUGINFOD_URLS.";
  return "No debuginfod server gave its debug file.";
}

std::unique_ptr<ElfImage> embedded_symbols(const ElfImage& image) {
  const ElfImage::Section* section = image.section(".gnu_debugdata");
  if (!section) return nullptr;
  const Bytes packed = image.bytes(*section);
  constexpr std::size_t max_bytes = 64 << 20;
  for (std::size_t room = 1 << 20; room <= max_bytes; room *= 4) {
    std::vector<std::uint8_t> unpacked(room);
    std::uint64_t memory_limit = 2 * max_bytes;
    std::size_t read = 0;
    std::size_t written = 0;
    const lzma_ret result = lzma_stream_buffer_decode(&memory_limit, 0, nullptr,
                                                      reinterpret_cast<const std::uint8_t*>(packed.data()),
                                                      &read, packed.size(), unpacked.data(), &written, room);
    if (result == LZMA_OK)
      return ElfImage::open(OpenFile::holding(std::as_bytes(std::span(unpacked).first(written))));
    if (result != LZMA_BUF_ERROR) break;
  }
  return nullptr;
}

}  // namespace cs::symbols
