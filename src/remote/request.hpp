// A recording's options, as they go to another machine.
#pragma once

#include "record/options.hpp"
#include "remote/message.hpp"

namespace cs::remote {

// Only the options that are in use are written, each under its name. So an earlier release on the far side
// refuses only a request that it could not carry out.
void write_options(ByteWriter& writer, const record::Options& options);
// Throws Error.
record::Options read_options(ByteReader& reader);

}  // namespace cs::remote
