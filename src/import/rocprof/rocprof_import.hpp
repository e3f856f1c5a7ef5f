// The CSV files of rocprof, AMD's GPU profiler, in versions 1 to 3.
#pragma once

#include "import/importer.hpp"

namespace cs::importing {

Importer rocprof_importer();

}  // namespace cs::importing
