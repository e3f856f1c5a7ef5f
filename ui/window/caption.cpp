#include "window/caption.hpp"

#include "base/units.hpp"
#include "core/text.hpp"
#include "pages/compare_page.hpp"
#include "style/theme.hpp"
#include "widgets/parts.hpp"
#include "window/range_words.hpp"

#include <QDateTime>
#include <QPainter>

namespace cs::ui {
namespace {

QString cut_to(qsizetype longest, const QString& text) {
  return text.size() > longest ? text.left(longest) + "…" : text;
}

QString explanation_of(const query::Outline& outline, const query::Explanation& explained) {
  const query::WorstCall& call = explained.call;
  QString which = shown(outline.name(call.name).text);
  if (!call.folded) which += " at " + shown(format_time(call.start_ns(), microsecond));
  // The names of turns and stalls say which thread they are of.
  if (!call.folded && outline.name(call.name).kind == NameKind::scope)
    which += " on " + title_of(outline.thread(call.outlier.thread));
  return cut_to(600, which + " took " + shown(explained.line));
}

// The session's command, when it ran, how it ended, and what it lost.
QString facts_of(const query::Digest& digest) {
  const bool has_length = digest.axis.is_time();
  QStringList facts{
      cut_to(100, short_title(digest.title)),
      QDateTime::fromString(shown(digest.start_time), Qt::ISODate).toLocalTime().toString("yyyy-MM-dd hh:mm"),
      shown(digest.state() +
            (has_length ? ", " + format_duration(static_cast<double>(digest.progress.end_ns)) : "")),
      shown(digest.describe_work()), shown(digest.describe_losses())};
  facts.removeAll("");
  return facts.join("  ·  ");
}

}  // namespace

Caption caption_of(const OpenSession& session, std::optional<DashboardPage::Part> part) {
  const query::Outline& outline = session.outline();
  Caption caption{shown(session.path().stem().string()), {}, {facts_of(outline.digest)}};
  // The other parts name their ranges themselves.
  if (part == DashboardPage::Part::timeline)
    caption.range = words_for(outline.digest, session.window.visible());
  if (part == DashboardPage::Part::distribution)
    caption.range = words_for(outline.digest, session.window.figures());
  if (const std::optional<query::Inspection>& inspection = session.spotlight.inspection())
    caption.explanation = explanation_of(outline, inspection->explanation);
  return caption;
}

Caption caption_of(const ComparePage& page) {
  QStringList names;
  QStringList facts;
  for (const ComparedSide& side : page.sides()) {
    store::Session session(side.path);
    const store::Session::Snapshot snapshot(session);
    const query::Digest digest = query::digest_of(session);
    facts.append((names.isEmpty() ? "Before: " : "After: ") + words_for(digest, side.range) + " of " +
                 facts_of(digest));
    names.append(shown(side.path.stem().string()));
  }
  names.removeDuplicates();
  facts += page.notes();
  facts.removeAll("");
  return {names.join("  →  "), {}, facts};
}

QFrame* make_caption(const Caption& caption) {
  auto* frame = new QFrame;
  frame->setObjectName("caption");
  QBoxLayout* layout = column_in(frame, {12, 6, 12, 7}, 2);
  QBoxLayout* head = row_in(nullptr, {}, 14);
  head->addWidget(new Label(caption.title, "title"), 1);
  head->addWidget(new Label(caption.range, "", "muted"));
  layout->addLayout(head);
  const auto add_line = [layout](Label* line) {
    line->setWordWrap(true);
    layout->addWidget(line);
  };
  for (const QString& facts : caption.facts) add_line(new Label(facts, "small", "muted"));
  if (!caption.explanation.isEmpty()) add_line(new Label(caption.explanation));
  return frame;
}

QPixmap with_caption(const Caption& caption, const QPixmap& picture) {
  const QSize size = picture.deviceIndependentSize().toSize();
  const std::unique_ptr<QFrame> lines(make_caption(caption));
  lines->ensurePolished();
  lines->setFixedSize(size.width(), lines->heightForWidth(size.width()));
  QPixmap whole(picture.size() + QSize(0, lines->height()) * picture.devicePixelRatio());
  whole.setDevicePixelRatio(picture.devicePixelRatio());
  whole.fill(colours().window);
  lines->render(&whole);
  QPainter(&whole).drawPixmap(0, lines->height(), picture);
  return whole;
}

QPixmap captioned_picture(DashboardPage& page, std::optional<DashboardPage::Part> part) {
  return with_caption(caption_of(page.session(), part), part ? page.picture_of(*part) : page.grab());
}

}  // namespace cs::ui
