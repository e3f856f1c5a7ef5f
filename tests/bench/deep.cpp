// Two calls that each recurse 100,000 deep.
#include <cyclescope/cyclescope.hpp>

#include <pthread.h>

namespace {

[[gnu::noinline]] void recurse(int depth) {
  CYCLESCOPE("recurse");
  if (depth > 1) recurse(depth - 1);
  asm volatile("");
}

void* run(void* /*unused*/) {
  recurse(100'000);
  recurse(100'000);
  return nullptr;
}

}  // namespace

int main() {
  pthread_attr_t large_stack;
  pthread_attr_init(&large_stack);
  pthread_attr_setstacksize(&large_stack, 64U << 20U);
  pthread_t thread{};
  return pthread_create(&thread, &large_stack, run, nullptr) == 0 ? pthread_join(thread, nullptr) : 1;
}
