// Gives ITT to a PyTorch that was built without it. docs/inference.md says how to use it.
//
// Such a PyTorch still has the observer behind emit_itt(), and lacks only these calls into Intel's client.
#include <ittnotify.h>
#include <torch/csrc/profiler/stubs/base.h>

namespace {

using namespace torch::profiler::impl;

struct Itt : ProfilerStubs {
  Itt() { registerITTMethods(this); }

  bool enabled() const override { return true; }
  void rangePush(const char* name) const override {
    __itt_task_begin(domain, __itt_null, __itt_null, __itt_string_handle_create(name));
  }
  void rangePop() const override { __itt_task_end(domain); }
  void mark(const char* name) const override {
    rangePush(name);
    rangePop();
  }

  void record(c10::DeviceIndex*, ProfilerVoidEventStub*, int64_t*) const override {}
  float elapsed(const ProfilerVoidEventStub*, const ProfilerVoidEventStub*) const override { return 0; }
  void onEachDevice(std::function<void(int)>) const override {}
  void synchronize() const override {}

  __itt_domain* domain = __itt_domain_create("PyTorch");
} itt;

}  // namespace
