// A recording on another machine, whose session is copied here as it grows.
#pragma once

#include "record/recording.hpp"
#include "remote/link.hpp"

namespace cs::remote {

// Records on `options.host`, or on this machine if there is none. Once this returns, the session can be
// opened. If `cancelled` comes too late to keep the command from starting, the recording is returned, and is
// stopping. Throws record::LaunchError, Error or Cancelled.
std::unique_ptr<record::Recording> start_recording(const record::Options& options,
                                                   const CancelCheck& cancelled);

}  // namespace cs::remote
