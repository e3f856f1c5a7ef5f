// Wakes a reader at a target's next context switch, so that it can sleep for as long as the target does.
#pragma once

#include "kernel/inherited_rings.hpp"

namespace cs::kernel {

// Each switch costs the target an interrupt while the bell is armed, and next to nothing otherwise.
class SwitchBell {
 public:
  // It starts disarmed. Throws Unavailable.
  explicit SwitchBell(const Target& target);

  // Returns false if the kernel would not do it.
  bool set_armed(bool armed);
  void extend_to(const Reach& reach);
  // It turns readable at a switch, and stays so until the bell is disarmed.
  [[nodiscard]] int fd() const { return rings_.fd(); }

 private:
  InheritedRings rings_;
  bool is_armed_ = false;
};

}  // namespace cs::kernel
