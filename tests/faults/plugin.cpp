#include <cyclescope/cyclescope.hpp>

extern "C" __attribute__((visibility("default"))) void call_through(void (*inner)()) {
  CYCLESCOPE_COUNTED("plugin");
  inner();
}
