#include "core/library_model.hpp"

#include "base/units.hpp"
#include "core/text.hpp"
#include "store/edits.hpp"
#include "store/library.hpp"
#include "store/schema.hpp"
#include "store/session_file.hpp"

namespace cs::ui {
namespace {

namespace fs = std::filesystem;
using Entry = LibraryModel::Entry;

fs::file_time_type modified_time(const fs::path& path) {
  std::error_code ignored;
  return fs::last_write_time(path, ignored);
}

Entry read_entry(const fs::path& path) {
  Entry entry{path, modified_time(path)};
  try {
    store::Session session(path);
    const store::Session::Snapshot snapshot(session);
    constexpr int columns = 60;
    entry.heights = query::sparkline(session, columns);
    entry.run = query::summary_of_run(session);
    entry.digest = query::digest_of(session);
  } catch (const Error& error) {
    entry.problem = error.what();
  }
  return entry;
}

QDateTime start_of(const query::Digest& digest) {
  return QDateTime::fromString(shown(digest.start_time), Qt::ISODate).toLocalTime();
}

QString budgets_text(const query::RunSummary& run) {
  using Outcome = query::CheckResult::Outcome;
  const std::optional<Outcome> verdict = run.verdict();
  if (!verdict) return {};
  if (verdict == Outcome::passed) return "✓ pass";
  return QString(verdict == Outcome::failed ? "✗ %1 broken" : "? %1 unchecked")
      .arg(std::ranges::count(run.budgets, *verdict, &query::CheckResult::outcome));
}

QString duration_or_dash(std::optional<Nanos> duration_ns) {
  return duration_ns ? shown(format_duration(static_cast<double>(*duration_ns))) : "–";
}

QString text_of(const Entry& entry, int field) {
  if (field == LibraryModel::name) return shown(entry.path.stem().string());
  if (!entry.digest)
    return field == LibraryModel::command                           ? shown(entry.problem)
           : field == LibraryModel::state && !entry.problem.empty() ? "cannot be opened"
                                                                    : "";
  const query::Digest& digest = *entry.digest;
  switch (field) {
    case LibraryModel::command: return short_title(digest.title);
    case LibraryModel::date: return start_of(digest).toString("yyyy-MM-dd HH:mm");
    case LibraryModel::length:
      return digest.axis.is_time() ? shown(format_duration(static_cast<double>(digest.progress.end_ns)))
                                   : "–";
    case LibraryModel::calls: return shown(format_amount(static_cast<double>(digest.progress.calls)));
    case LibraryModel::size: return shown(format_bytes(static_cast<double>(digest.size_bytes)));
    case LibraryModel::scope: return shown(entry.run.main_scope);
    case LibraryModel::p99: return duration_or_dash(entry.run.p99_ns);
    case LibraryModel::worst: return duration_or_dash(entry.run.max_ns);
    case LibraryModel::budgets: return budgets_text(entry.run);
    case LibraryModel::commit: return shown(entry.run.commit.substr(0, query::short_commit_digits));
    case LibraryModel::state: return shown(digest.state());
    case LibraryModel::notes: return QString::fromStdString(digest.notes).simplified();
    default: return {};
  }
}

QString tooltip_of(const Entry& entry, int field) {
  if (field == LibraryModel::command && entry.digest) return shown(entry.digest->title);
  if (field == LibraryModel::commit) return shown(entry.run.commit);
  if (field != LibraryModel::budgets) return text_of(entry, field);
  QStringList lines;
  for (const query::CheckResult& result : entry.run.budgets)
    lines.append(QString(name_of(result.outcome)) + ": " + shown(result.message));
  return lines.join('\n');
}

QVariant sort_key_of(const Entry& entry, int field) {
  const query::Digest digest = entry.digest.value_or(query::Digest());
  switch (field) {
    case LibraryModel::date: return entry.digest ? start_of(digest).toMSecsSinceEpoch() : 0;
    case LibraryModel::length: return qint64{digest.progress.end_ns};
    case LibraryModel::calls: return qint64{digest.progress.calls};
    case LibraryModel::size: return qint64{digest.size_bytes};
    case LibraryModel::p99: return qint64{entry.run.p99_ns.value_or(-1)};
    case LibraryModel::worst: return qint64{entry.run.max_ns.value_or(-1)};
    default: return text_of(entry, field).toLower();
  }
}

}  // namespace

void LibraryModel::rescan() {
  const std::vector<fs::path> paths = store::library_sessions();
  for (int row = rowCount() - 1; row >= 0; --row) {
    if (std::binary_search(paths.begin(), paths.end(), entry(row).path)) continue;
    beginRemoveRows({}, row, row);
    entries_.erase(entries_.begin() + row);
    endRemoveRows();
  }
  worker_.cancel(0);
  unread_.clear();
  for (const fs::path& path : paths) {
    const auto known = std::find_if(entries_.begin(), entries_.end(),
                                    [&](const Entry& other) { return other.path == path; });
    if (known == entries_.end()) {
      beginInsertRows({}, rowCount(), rowCount());
      entries_.push_back({path});
      endInsertRows();
    } else if (known->modified == modified_time(path) &&
               !(known->digest && known->digest->progress.state == store::SessionState::recording)) {
      continue;
    }
    unread_.push_back(path);
  }
  read_next();
}

void LibraryModel::read_next() {
  if (unread_.empty()) return;
  worker_.submit(0, Worker::Earlier::cancel, [this, path = unread_.back()]() -> Worker::Delivery {
    return [this, fresh = read_entry(path)] {
      unread_.pop_back();
      replace(fresh);
      read_next();
    };
  });
}

void LibraryModel::replace(Entry fresh) {
  const auto known = std::find_if(entries_.begin(), entries_.end(),
                                  [&](const Entry& other) { return other.path == fresh.path; });
  if (known == entries_.end()) return;
  *known = std::move(fresh);
  announce(static_cast<int>(known - entries_.begin()));
}

void LibraryModel::announce(int row) { Q_EMIT dataChanged(index(row, 0), index(row, field_count - 1)); }

fs::path LibraryModel::path_for(int row, const QString& new_name) const {
  const std::string stem = to_path(new_name.trimmed());
  if (stem.empty() || stem.find('/') != std::string::npos || stem.starts_with('.'))
    throw Error("a session's name cannot be empty, start with a dot or hold a slash");
  fs::path target = entry(row).path.parent_path() / (stem + store::session_extension);
  if (std::error_code ignored; target != entry(row).path && fs::exists(target, ignored))
    throw Error("there is already a session named '{}'", stem);
  return target;
}

void LibraryModel::rename(int row, const QString& new_name) {
  const fs::path target = path_for(row, new_name);
  fs::path& path = entries_.at(static_cast<std::size_t>(row)).path;
  if (target == path) return;
  store::rename_session(path, target);
  path = target;
  announce(row);
  rescan();
}

void LibraryModel::set_notes(int row, const QString& text) {
  Entry& changed = entries_.at(static_cast<std::size_t>(row));
  store::set_notes(changed.path, text.toStdString());
  if (changed.digest) changed.digest->notes = text.toStdString();
  announce(row);
}

void LibraryModel::remove(const fs::path& path) {
  store::remove_session(path);
  rescan();
}

int LibraryModel::rowCount(const QModelIndex& parent) const {
  return parent.isValid() ? 0 : static_cast<int>(entries_.size());
}

int LibraryModel::columnCount(const QModelIndex& parent) const { return parent.isValid() ? 0 : field_count; }

QVariant LibraryModel::data(const QModelIndex& index, int role) const {
  if (!index.isValid()) return {};
  const Entry& session = entry(index.row());
  switch (role) {
    case Qt::DisplayRole: return text_of(session, index.column());
    case Qt::ToolTipRole: return as_tooltip(tooltip_of(session, index.column()));
    case Qt::TextAlignmentRole: return headerData(index.column(), Qt::Horizontal, role);
    case sort_role: return sort_key_of(session, index.column());
    case search_role:
      return QStringList{text_of(session, name),   text_of(session, command), text_of(session, date),
                         text_of(session, state),  text_of(session, notes),   text_of(session, scope),
                         shown(session.run.commit)}
          .join('\n');
    case success_role:
      return index.column() == budgets && session.run.verdict() == query::CheckResult::Outcome::passed;
    case trouble_role:
      if (index.column() == budgets) return session.run.verdict() == query::CheckResult::Outcome::failed;
      return index.column() == state && (!session.digest || session.digest->crashed() ||
                                         session.digest->progress.state != store::SessionState::finished);
    case shape_role: {
      QVariantList heights;
      for (const std::optional<double>& height : session.heights)
        heights.append(height ? QVariant(*height) : QVariant());
      return heights;
    }
    default: return {};
  }
}

QVariant LibraryModel::headerData(int section, Qt::Orientation orientation, int role) const {
  constexpr std::array<const char*, field_count> titles{
      "Name", "Command", "Recorded", "Length", "Calls", "Size",  "Main scope",
      "p99",  "Worst",   "Budgets",  "Commit", "Shape", "State", "Notes"};
  if (orientation != Qt::Horizontal || section < 0 || section >= field_count) return {};
  if (role == Qt::TextAlignmentRole)
    return static_cast<int>(Qt::AlignVCenter |
                            ((section >= length && section <= size) || section == p99 || section == worst
                                 ? Qt::AlignRight
                                 : Qt::AlignLeft));
  return role == Qt::DisplayRole ? titles.at(static_cast<std::size_t>(section)) : QVariant();
}

}  // namespace cs::ui
