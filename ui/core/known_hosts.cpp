#include "core/known_hosts.hpp"

#include <QSettings>

namespace cs::ui {
namespace {

void save_hosts(const std::vector<KnownHost>& hosts) {
  QSettings settings;
  settings.remove("hosts");
  settings.beginWriteArray("hosts");
  for (int place = 0; const auto& [host, folder] : hosts) {
    settings.setArrayIndex(place++);
    settings.setValue("name", QString::fromStdString(host.name));
    settings.setValue("remote_path", QString::fromStdString(host.program));
    settings.setValue("folder", QString::fromStdString(folder));
  }
  settings.endArray();
}

std::vector<KnownHost> hosts_other_than(const std::string& name) {
  std::vector<KnownHost> hosts = known_hosts();
  std::erase_if(hosts, [&](const KnownHost& known) { return known.host.name == name; });
  return hosts;
}

}  // namespace

std::vector<KnownHost> known_hosts() {
  std::vector<KnownHost> hosts;
  QSettings settings;
  const auto text = [&](const char* key) { return settings.value(key).toString().toStdString(); };
  for (int place = 0, count = settings.beginReadArray("hosts"); place < count; ++place) {
    settings.setArrayIndex(place);
    if (!text("name").empty()) hosts.push_back({{text("name"), text("remote_path")}, text("folder")});
  }
  settings.endArray();
  std::ranges::sort(hosts, {}, [](const KnownHost& known) { return known.host.name; });
  return hosts;
}

KnownHost known_host(const std::string& name) {
  for (const KnownHost& known : known_hosts()) {
    if (known.host.name == name) return known;
  }
  return {{name}};
}

void remember_host(const KnownHost& known) {
  std::vector<KnownHost> hosts = hosts_other_than(known.host.name);
  hosts.push_back(known);
  save_hosts(hosts);
}

void forget_host(const std::string& name) { save_hosts(hosts_other_than(name)); }

}  // namespace cs::ui
