// What perf stat prints, as text, CSV or JSON.
#pragma once

#include "import/importer.hpp"

namespace cs::importing {

Importer perf_importer();

}  // namespace cs::importing
