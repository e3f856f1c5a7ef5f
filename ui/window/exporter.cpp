#include "window/exporter.hpp"

#include "core/text.hpp"
#include "export/excerpt.hpp"
#include "export/folded_export.hpp"
#include "export/table_formats.hpp"
#include "export/trace_export.hpp"

#include <QClipboard>
#include <QFileDialog>
#include <QGuiApplication>
#include <QMimeData>

#include <QSaveFile>
#include <QSettings>

#include <sstream>

namespace cs::ui {
namespace {

// Leaves the old file as it was unless `commit` is reached.
class SafeFile : public std::streambuf {
 public:
  explicit SafeFile(const QString& path) : file_(path) { check(file_.open(QIODevice::WriteOnly)); }
  QIODevice& device() { return file_; }
  void commit() { check(file_.commit()); }
  void check(bool succeeded) const {
    if (!succeeded)
      throw Error("cannot write '{}': {}", file_.fileName().toStdString(), file_.errorString().toStdString());
  }

 protected:
  std::streamsize xsputn(const char* bytes, std::streamsize size) override {
    check(file_.write(bytes, size) == size);
    return size;
  }

 private:
  QSaveFile file_;
};

// Passes on the rows that hold the filter in a column that people see, and tells how far their times have
// come.
class FilteringSink final : public RowSink {
 public:
  FilteringSink(RowSink& next, std::string filter, std::function<void(double)> reach)
      : next_(next), filter_(std::move(filter)), reach_(std::move(reach)) {}

  void begin(std::vector<Column> columns) override {
    const auto is_time = [](const Column& column) { return column.style == Style::time; };
    time_column_ =
        static_cast<std::size_t>(std::find_if(columns.begin(), columns.end(), is_time) - columns.begin());
    next_.begin(columns_ = std::move(columns));
  }
  void add(Row row) override {
    reach_(number_in(row.at(time_column_)).value_or(0));
    if (row_holds(columns_, row, filter_)) next_.add(std::move(row));
  }
  void finish() override { next_.finish(); }

 private:
  RowSink& next_;
  std::string filter_;
  std::function<void(double)> reach_;
  std::vector<Column> columns_;
  std::size_t time_column_ = 0;
};

template <typename Write>
void write_csv(const QString& path, Write write) {
  SafeFile file(path);
  std::ostream out(&file);
  out.exceptions(std::ios::badbit);  // lets out the error that names the file
  write(*exporting::make_csv_sink(out));
  file.commit();
}

}  // namespace

void write_png(const QString& path, const QPixmap& picture) {
  SafeFile file(path);
  file.check(picture.save(&file.device(), "PNG"));
  file.commit();
}

Exporter::Exporter(QWidget& window) : window_(window), task_(window) {
  connect(&task_, &LongTask::failed, this, &Exporter::failed);
}

QString Exporter::ask_for_path(const ExportName& name, const QString& extension) const {
  QSettings settings;
  QFileDialog dialog(&window_, name.range.isEmpty() ? "Export" : "Export " + name.range,
                     settings.value("export_folder", QDir::currentPath()).toString(),
                     extension.toUpper() + " (*." + extension + ")");
  dialog.setAcceptMode(QFileDialog::AcceptSave);
  dialog.setDefaultSuffix(extension);
  dialog.selectFile(QString(name.stem).replace('/', '_') + "." + extension);
  if (dialog.exec() != QDialog::Accepted) return {};
  settings.setValue("export_folder", QFileInfo(dialog.selectedFiles().front()).path());
  return dialog.selectedFiles().front();
}

void Exporter::save(const ExportName& name, const QString& extension,
                    const std::function<query::Notices(const QString&, const LongTask::Progress&)>& write) {
  const QString path = ask_for_path(name, extension);
  if (path.isEmpty()) return;
  const QString saved = "Saved " + path + (name.range.isEmpty() ? "" : ": " + name.range);
  task_.run("Exporting…", [this, path, write, saved](const LongTask::Progress& progress) -> Worker::Delivery {
    QString message = saved;
    for (const std::string& notice : write(path, progress)) message += "\n" + sentence(notice);
    return [this, message] { Q_EMIT done(message); };
  });
}

void Exporter::save_table(const ExportName& name, Table table) {
  save(name, "csv", [table = std::move(table)](const QString& path, const LongTask::Progress&) {
    write_csv(path, [&](RowSink& sink) { table.write_to(sink); });
    return query::Notices();
  });
}

void Exporter::save_listing(const ExportName& name, const std::filesystem::path& session,
                            const std::string& table, const query::Question& question,
                            const std::string& filter) {
  save(name, "csv", [=](const QString& path, const LongTask::Progress& progress) {
    store::Session reader(session);
    reader.cancel_when([&] { return !progress(-1); });
    const TimeRange range = question.range.within(reader.progress().range());
    query::Notices notices;
    write_csv(path, [&](RowSink& sink) {
      FilteringSink filtered(sink, filter, [&](double time_ns) {
        progress((time_ns - static_cast<double>(range.from)) / static_cast<double>(range.length()));
      });
      notices = query::answer(reader, table, question, filtered);
    });
    return notices;
  });
}

void Exporter::save_excerpt(const ExportName& name, const std::filesystem::path& session, TimeRange range) {
  save(name, "cyclescope", [=](const QString& path, const LongTask::Progress& progress) {
    store::Session reader(session);
    return exporting::write_excerpt(reader, range, to_path(path), store::IfExists::replace, progress);
  });
}

void Exporter::save_trace(const ExportName& name, const std::filesystem::path& session, TimeRange range) {
  save(name, "json", [=](const QString& path, const LongTask::Progress& progress) {
    store::Session reader(session);
    reader.cancel_when([&] { return !progress(-1); });
    return exporting::export_trace(reader, range, to_path(path), progress);
  });
}

void Exporter::save_folded(const ExportName& name, const std::filesystem::path& session,
                           query::ProfileQuestion question) {
  question.effort_ns.reset();
  save(name, "folded", [=](const QString& path, const LongTask::Progress& progress) {
    store::Session reader(session);
    reader.cancel_when([&] { return !progress(-1); });
    return exporting::export_folded_profile(reader, question, to_path(path));
  });
}

void Exporter::save_picture(const ExportName& name, const QPixmap& picture) {
  const QString path = ask_for_path(name, "png");
  if (path.isEmpty()) return;
  try {
    write_png(path, picture);
    Q_EMIT done("Saved " + path);
  } catch (const Error& error) {
    Q_EMIT failed(sentence(error.what()));
  }
}

void Exporter::copy_table(const Table& table) {
  std::ostringstream csv;
  std::ostringstream tabbed;
  table.write_to(*exporting::make_csv_sink(csv));
  table.write_to(*exporting::make_csv_sink(tabbed, '\t'));
  auto* data = new QMimeData;
  data->setData("text/csv", QByteArray::fromStdString(csv.str()));
  data->setText(QString::fromStdString(tabbed.str()));
  QGuiApplication::clipboard()->setMimeData(data);
  Q_EMIT done("Copied the table.");
}

void Exporter::copy_picture(const QPixmap& picture) {
  QGuiApplication::clipboard()->setPixmap(picture);
  Q_EMIT done("Copied the picture.");
}

}  // namespace cs::ui
