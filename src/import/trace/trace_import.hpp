// Trace Event JSON, which Chrome, clang, PyTorch and our own export write.
#pragma once

#include "import/importer.hpp"

namespace cs::importing {

Importer trace_importer();

}  // namespace cs::importing
