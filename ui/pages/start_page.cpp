#include "pages/start_page.hpp"

#include "core/text.hpp"
#include "model/error.hpp"
#include "model/shell_words.hpp"
#include "ui_start_form.h"

#include <QFileDialog>
#include <QSettings>

namespace cs::ui {
namespace {

// No shell reads the form, but people expect this much of one.
std::string with_home(const std::string& word) {
  return word == "~" || word.starts_with("~/") ? to_path(QDir::homePath()).string() + word.substr(1) : word;
}

}  // namespace

StartPage::StartPage() : form_(std::make_unique<Ui::StartForm>()) {
  form_->setupUi(this);
  form_->column->setFixedWidth(680);
  form_->problem->hide();
  setFocusProxy(form_->command);

  // The environment is not remembered, since it often holds secrets.
  const QSettings settings;
  for (QLineEdit* field : {form_->command, form_->folder, form_->counters})
    field->setText(settings.value("start/" + field->objectName()).toString());
  form_->interval->setValue(settings.value("start/interval", form_->interval->value()).toInt());

  for (const QLineEdit* field : findChildren<QLineEdit*>()) {
    connect(field, &QLineEdit::returnPressed, this, &StartPage::record);
    connect(field, &QLineEdit::textEdited, form_->problem, &QWidget::hide);
  }
  connect(form_->record, &QPushButton::clicked, this, &StartPage::record);
  connect(form_->demo, &QPushButton::clicked, this, [this] { Q_EMIT record_wanted(demo_options()); });
  connect(form_->open, &QPushButton::clicked, this, &StartPage::open_wanted);
  connect(form_->browse, &QPushButton::clicked, this, [this] {
    const QString folder =
        QFileDialog::getExistingDirectory(this, "The folder to run in", form_->folder->text());
    if (!folder.isEmpty()) form_->folder->setText(folder);
  });
}

StartPage::~StartPage() = default;

void StartPage::show_problem(const QString& message) {
  form_->problem->setText(message);
  form_->problem->setVisible(!message.isEmpty());
}

record::Options StartPage::shared_options() const {
  record::Options options;
  options.interval_ns = form_->interval->value() * millisecond;
  if (const QString counters = form_->counters->text().trimmed(); !counters.isEmpty())
    options.counters = {counters.toStdString()};
  return options;
}

record::Options StartPage::demo_options() const {
  record::Options options = shared_options();
  const QString beside_us = QCoreApplication::applicationDirPath() + "/cyclescope-demo";
  options.command = {QFile::exists(beside_us) ? to_path(beside_us).string() : "cyclescope-demo"};
  return options;
}

void StartPage::record() {
  record::Options options = shared_options();
  try {
    for (const std::string& word : split_words(form_->command->text().toStdString()))
      options.command.push_back(with_home(word));
    options.environment = split_words(form_->environment->text().toStdString());
    options.directory = with_home(to_path(form_->folder->text()));
    if (options.command.empty()) throw Error("type a command to record, or run the demo");
  } catch (const Error& error) {
    return show_problem(sentence(error.what()));
  }
  QSettings settings;
  for (const QLineEdit* field : {form_->command, form_->folder, form_->counters})
    settings.setValue("start/" + field->objectName(), field->text());
  settings.setValue("start/interval", form_->interval->value());
  Q_EMIT record_wanted(options);
}

}  // namespace cs::ui
