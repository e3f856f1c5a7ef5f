// The hosts that the user has named, as the settings keep them.
#pragma once

#include "record/options.hpp"

namespace cs::ui {

struct KnownHost {
  record::Host host;
  std::string folder;  // the start page's, since a folder of one machine means nothing on another
};

// In the order of their names.
std::vector<KnownHost> known_hosts();
// One that is not known has the usual remote path.
KnownHost known_host(const std::string& name);
void remember_host(const KnownHost& known);
void forget_host(const std::string& name);

}  // namespace cs::ui
