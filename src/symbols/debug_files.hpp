// Finds the files that hold a module's symbols and debug information apart from it.
//
// libdwfl can do this too, but it knows nothing of a process's own root, and uses the network unasked.
#pragma once

#include "symbols/module.hpp"

namespace cs::symbols {

// A file is used only if its build id or its checksum is the one that is asked for.
class DebugFiles {
 public:
  struct Found {
    std::unique_ptr<ElfImage> image;  // null if there is none
    std::string path;                 // from the root in which it was found
  };

  DebugFiles(const Module& module, bool uses_debuginfod);

  // By the build id, or by .gnu_debuglink.
  [[nodiscard]] Found separate_file(const ElfImage& image) const;
  // The file into which dwz has moved what several debug files share. The one at `referrer` names it.
  [[nodiscard]] Found shared_file(const std::string& name, const std::string& build_id,
                                  const std::string& referrer) const;

 private:
  template <typename Accept>
  [[nodiscard]] Found first_of(const std::vector<std::string>& paths, Accept accept) const;
  [[nodiscard]] Found downloaded(const std::string& build_id) const;

  std::string module_path_;
  std::string root_;
  bool uses_debuginfod_;
};

// A sentence for a user who has asked for debuginfod.
std::string why_debuginfod_gave_nothing();

// MiniDebugInfo: a compressed file of symbols within the module itself. Null if there is none.
std::unique_ptr<ElfImage> embedded_symbols(const ElfImage& image);

}  // namespace cs::symbols
