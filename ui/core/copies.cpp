#include "core/copies.hpp"

#include "query/digest.hpp"
#include "remote/offer.hpp"
#include "store/library.hpp"
#include "store/schema.hpp"
#include "store/session_file.hpp"

#include <QCryptographicHash>
#include <QSettings>

namespace cs::ui {
namespace {

// Empty for a file that does not open.
QString key_of_copy(const std::filesystem::path& path) {
  try {
    QCryptographicHash hash(QCryptographicHash::Sha1);
    for (const std::string& fact : remote::Offer::of(*store::open_session(path)).identity)
      hash.addData(QByteArray::fromStdString(fact + '\n'));
    return "copies/" + hash.result().toHex();
  } catch (const Error&) {
    return {};
  }
}

// The host, and the file there.
std::pair<std::string, std::string> origin_of_copy(const std::filesystem::path& path) {
  const QString key = key_of_copy(path);
  const QStringList origin = key.isEmpty() ? QStringList() : QSettings().value(key).toStringList();
  return {origin.value(0).toStdString(), origin.value(1).toStdString()};
}

bool is_copy_of(const std::filesystem::path& path, const std::string& host, const FarSession& far) {
  const auto [its_host, its_file] = origin_of_copy(path);
  if (its_host != host || (!its_file.empty() && its_file != far.file)) return false;
  try {
    store::Session session(path);
    const store::Session::Snapshot snapshot(session);
    const query::Digest digest = query::digest_of(session);
    return digest.start_time == far.start_time && (!its_file.empty() || digest.title == far.title);
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

void remember_copy(const std::filesystem::path& copy, const std::string& host, const std::string& far_file) {
  if (const QString key = key_of_copy(copy); !key.isEmpty())
    QSettings().setValue(key, QStringList{QString::fromStdString(host), QString::fromStdString(far_file)});
}

std::string host_of_copy(const std::filesystem::path& path) { return origin_of_copy(path).first; }

std::filesystem::path path_for_copy(const std::string& host, const FarSession& session) {
  for (const std::filesystem::path& path : store::library_sessions()) {
    if (is_copy_of(path, host, session)) return path;
  }
  // The far side's name ends in a time, and so does the one that the library makes of it.
  constexpr std::size_t time_bytes = std::string_view("-20260314-101500").size();
  const std::string label =
      host.substr(host.find('@') + 1) + '-' + std::filesystem::path(session.file).stem().string();
  const std::filesystem::path dated = store::new_library_path(label);
  const std::string stem = dated.stem();
  const std::filesystem::path plain =
      dated.parent_path() / (stem.substr(0, stem.size() - time_bytes) + store::session_extension);
  std::error_code ignored;
  return exists(plain, ignored) ? dated : plain;
}

}  // namespace cs::ui
