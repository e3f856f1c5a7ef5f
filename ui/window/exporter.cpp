#include "window/exporter.hpp"

#include "core/text.hpp"
#include "exchange/table_formats.hpp"
#include "model/text.hpp"

#include <QClipboard>
#include <QFileDialog>
#include <QGuiApplication>
#include <QMimeData>
#include <QProgressDialog>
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
    return file_.write(bytes, size);
  }

 private:
  QSaveFile file_;
};

// Passes on the rows that hold the filter in a column that people see.
class FilteringSink final : public RowSink {
 public:
  FilteringSink(RowSink& next, std::string filter) : next_(next), filter_(std::move(filter)) {}

  void begin(std::vector<Column> columns) override { next_.begin(columns_ = std::move(columns)); }
  void add(Row row) override {
    if (row_holds(columns_, row, filter_)) next_.add(std::move(row));
  }
  void finish() override { next_.finish(); }

 private:
  RowSink& next_;
  std::string filter_;
  std::vector<Column> columns_;
};

}  // namespace

void write_png(const QString& path, const QPixmap& picture) {
  SafeFile file(path);
  file.check(picture.save(&file.device(), "PNG"));
  file.commit();
}

Exporter::Exporter(QWidget& window) : window_(window) {
  connect(&worker_, &Worker::failed, this, &Exporter::failed);
}

QString Exporter::ask_for_path(const QString& stem, const QString& extension) const {
  QSettings settings;
  QFileDialog dialog(&window_, "Export", settings.value("export_folder", QDir::currentPath()).toString(),
                     extension.toUpper() + " (*." + extension + ")");
  dialog.setAcceptMode(QFileDialog::AcceptSave);
  dialog.setDefaultSuffix(extension);
  dialog.selectFile(QString(stem).replace('/', '_') + "." + extension);
  if (dialog.exec() != QDialog::Accepted) return {};
  settings.setValue("export_folder", QFileInfo(dialog.selectedFiles().front()).path());
  return dialog.selectedFiles().front();
}

void Exporter::save_csv(const QString& stem, const std::function<void(RowSink&)>& write) {
  const QString path = ask_for_path(stem, "csv");
  if (path.isEmpty()) return;
  // It shows itself only if the export takes a while.
  auto* progress = new QProgressDialog("Exporting…", "Cancel", 0, 0, &window_);
  progress->setWindowModality(Qt::WindowModal);
  progress->setMinimumDuration(400);
  progress->setValue(0);
  connect(progress, &QProgressDialog::canceled, this, [this, progress] {
    worker_.cancel(0);
    progress->deleteLater();
  });
  for (const auto signal : {&Exporter::done, &Exporter::failed})
    connect(this, signal, progress, &QObject::deleteLater);
  worker_.submit(0, Worker::Earlier::let_finish, [this, path, write]() -> Worker::Delivery {
    SafeFile file(path);
    std::ostream out(&file);
    write(*exchange::make_csv_sink(out));
    file.commit();
    return [this, path] { Q_EMIT done("Saved " + path); };
  });
}

void Exporter::save_table(const QString& stem, Table table) {
  save_csv(stem, [table = std::move(table)](RowSink& sink) { table.write_to(sink); });
}

void Exporter::save_events(const QString& stem, const std::filesystem::path& session, TimeRange range,
                           const std::string& filter) {
  save_csv(stem, [this, session, range, filter](RowSink& sink) {
    store::Session reader(session);
    reader.cancel_when([this] { return worker_.cancelled(); });
    FilteringSink filtered(sink, filter);
    query::answer(reader, "events", {.range = range}, filtered);
  });
}

void Exporter::save_picture(const QString& stem, const QPixmap& picture) {
  const QString path = ask_for_path(stem, "png");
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
  table.write_to(*exchange::make_csv_sink(csv));
  table.write_to(*exchange::make_csv_sink(tabbed, '\t'));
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
