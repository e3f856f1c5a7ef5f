// Drives known_obedient, directly or through a recorder that has launched it.
#pragma once

#include "support/sandbox.hpp"

namespace cs::test {

// Returns once the program has carried out every order.
inline void tell(QProcess& program, const QStringList& orders) {
  for (const QString& order : orders) {
    program.write(order.toUtf8() + '\n');
    await_line(program, "done");
  }
}

// Returns once the session exists.
inline std::unique_ptr<QProcess> record_obedient(const Sandbox& box, const QStringList& wrapper = {}) {
  auto recorder = box.start(wrapper + Sandbox::record_command({"--", "known_obedient"}));
  tell(*recorder, {"is-recorded 1"});
  box.await_session();
  return recorder;
}

}  // namespace cs::test
