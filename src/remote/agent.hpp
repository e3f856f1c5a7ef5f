// What ssh runs on the far side. It lives for one connection, and speaks on its stdin and stdout.
#pragma once

namespace cs::remote {

// Returns when the near side has gone. Every failure is told to the near side.
void run_agent();

}  // namespace cs::remote
