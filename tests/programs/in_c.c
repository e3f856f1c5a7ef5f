/* The C forms of the probe. */
#include <cyclescope/cyclescope.h>

int main(int argc, char** argv) {
  const char* name = argc > 1 ? argv[1] : "named";
  for (int i = 0; i < 100; ++i) {
    CYCLESCOPE_BEGIN(outer, "outer");
    CYCLESCOPE_BEGIN_NAMED(inner, name);
    CYCLESCOPE_EVENT("round", "round %d", i);
    CYCLESCOPE_VALUE("index", i);
    CYCLESCOPE_TAG(name, name);
    CYCLESCOPE_END(inner);
    CYCLESCOPE_TAG("round", i);
    CYCLESCOPE_TAG("half", i / 2.0);
    CYCLESCOPE_TAG("size", sizeof(char));
    CYCLESCOPE_END(outer);
  }

  /* These two overlap, and the last never ends. */
  CYCLESCOPE_BEGIN(first, "first");
  CYCLESCOPE_BEGIN(second, "second");
  CYCLESCOPE_END(first);
  CYCLESCOPE_END(second);
  CYCLESCOPE_BEGIN(open, "open");
  if (argc > 2) CYCLESCOPE_END(open);
  return 0;
}
