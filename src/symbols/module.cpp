#include "symbols/module.hpp"

#include "symbols/machine.hpp"
#include "symbols/mapped_file.hpp"

namespace cs::symbols {
namespace {

std::uint64_t next_module_id() {
  static std::atomic<std::uint64_t> count;
  return ++count;
}

}  // namespace

Module::Module(Kind kind, std::string path, FileRef file)
    : id_(next_module_id()), kind_(kind), path_(std::move(path)), file_(std::move(file)) {
  if (file_) {
    version_ = file_->version();
    read_headers();
  }
  if (segments_.empty()) {
    fault_ = file_ ? Fault::corrupt : Fault::missing;
    file_.reset();
  }
}

Module::Module(PerfMapPlace perf_map)
    : id_(next_module_id()), kind_(Kind::generated), perf_map_(std::move(perf_map)) {}

void Module::read_headers() {
  const std::unique_ptr<ElfImage> image = ElfImage::open(file_);
  GElf_Ehdr header;
  if (!image || !gelf_getehdr(image->elf(), &header) || image->is_truncated()) return;
  entry_ = header.e_entry;
  is_native_ = machine::can_unwind && header.e_ident[EI_CLASS] == ELFCLASS64 &&
               header.e_ident[EI_DATA] == ELFDATA2LSB &&
               header.e_machine == (machine::is_arm64 ? EM_AARCH64 : EM_X86_64);
  if (const ElfImage::Section* stubs = image->section(".cyclescope_stubs")) {
    stubs_address_ = stubs->header.sh_addr;
    stubs_size_ = stubs->header.sh_size;
  }
  constexpr int max_segments = 256;
  GElf_Phdr segment;
  for (int index = 0; index < max_segments && gelf_getphdr(image->elf(), index, &segment); ++index) {
    if (segment.p_type == PT_INTERP) lacks_loader_ = false;
    if (segment.p_type != PT_LOAD) continue;
    if (image->bytes(segment.p_offset, segment.p_filesz).size() < segment.p_filesz) return segments_.clear();
    segments_.push_back({segment.p_vaddr, segment.p_memsz, segment.p_offset, segment.p_filesz,
                         (segment.p_flags & PF_X) != 0});
  }
}

std::string_view Module::file_name() const { return std::string_view(path_).substr(path_.rfind('/') + 1); }

std::optional<std::uint64_t> Module::bias(const kernel::Mapping& mapping) const {
  // Two segments may share a page of the file, so the one that fills most of the mapping is meant.
  std::optional<std::uint64_t> best;
  std::uint64_t most = 0;
  for (const Segment& segment : segments_) {
    const std::uint64_t from = std::max(segment.file_offset, mapping.file_offset);
    const std::uint64_t to = std::min(segment.file_offset + segment.file_size,
                                      mapping.file_offset + (mapping.end - mapping.start));
    if (!segment.is_code || to <= from || to - from <= most) continue;
    most = to - from;
    best = mapping.start - mapping.file_offset + segment.file_offset - segment.address;
  }
  return best;
}

void Module::set_user(pid_t pid, const kernel::Mapping& mapping) {
  const std::lock_guard lock(mutex_);
  user_ = pid;
  users_mapping_ = mapping;
}

pid_t Module::user() const {
  const std::lock_guard lock(mutex_);
  return user_;
}

FileRef Module::file() {
  if (kind_ == Kind::generated || fault_ != Fault::none) return nullptr;
  std::unique_lock lock(mutex_);
  FileRef file = file_;
  const pid_t pid = user_;
  const kernel::Mapping mapping = file ? kernel::Mapping{} : users_mapping_;
  lock.unlock();
  if (!file) {
    if (const std::optional<FoundFile> found = find_mapped_file(pid, mapping))
      file = OpenFile::open(found->path);
  }
  if (file && file->present_version() == version_) return file;
  fault_ = file ? Fault::changed : Fault::missing;
  return nullptr;
}

void Module::close() {
  const std::lock_guard lock(mutex_);
  if (kind_ == Kind::file) file_.reset();
}

}  // namespace cs::symbols
