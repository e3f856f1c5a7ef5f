#include "import/imported_session.hpp"

#include "base/text.hpp"
#include "store/schema.hpp"

namespace cs::importing {
namespace {

std::string exactly(std::int64_t count, std::string_view singular) {
  return fmt::format("{} {}{}", count, singular, count == 1 ? "" : "s");
}

}  // namespace

ImportedSession::ImportedSession(const ImportRequest& request, const GpuDefinitions& definitions)
    : request_(request),
      definitions_(definitions),
      writer_(request.output, request.replace ? store::IfExists::replace : store::IfExists::fail) {}

CounterId ImportedSession::add_counter(const Counter& counter) {
  if (counter.is_listed()) ++listed_counters_;
  if (listed_counters_ > max_listed_counters || builder_.counters().size() == max_counters) {
    throw Error("'{}' has more than {} counters, or {} with their instances, which is the limit",
                request_.input.string(), max_listed_counters, max_counters);
  }
  return builder_.add_counter(counter);
}

CounterId ImportedSession::add_instance(CounterId whole, std::string instance) {
  Counter counter = builder_.counters().at(index_of(whole));
  counter.whole = whole;
  counter.instance = std::move(instance);
  return add_counter(counter);
}

void ImportedSession::skip(const Skip& reason, std::int64_t line, std::int64_t count) {
  if (count == 0) return;
  const auto known = std::find_if(skipped_.begin(), skipped_.end(),
                                  [&](const Skipped& other) { return other.reason.kind == reason.kind; });
  if (known == skipped_.end()) {
    skipped_.push_back({reason, count, line});
  } else {
    known->count += count;
    if (line != 0) known->first_line = std::min(known->first_line, line);
  }
}

void ImportedSession::note(const std::string& text) {
  if (std::find(notes_.begin(), notes_.end(), text) == notes_.end()) notes_.push_back(text);
}

void ImportedSession::set_axis(AxisKind kind) {
  if (kind != AxisKind::time) builder_.set_info(store::info_key::axis, std::string(stored_word(kind)));
}

void ImportedSession::report_progress(double share) const {
  if (request_.progress && !request_.progress(share)) throw Cancelled();
}

// Buckets are limited as well as items, since each unwritten bucket holds a summary for every name.
bool ImportedSession::batch_is_due(Nanos now_ns, std::size_t items) {
  constexpr std::size_t most_items = 1U << 17U;
  constexpr std::size_t most_buckets = 16;
  if (const store::Bucket bucket = store::Bucket::at(now_ns); std::exchange(bucket_, bucket) != bucket)
    ++waiting_buckets_;
  return (waiting_items_ += items) > most_items || waiting_buckets_ > most_buckets;
}

void ImportedSession::count_tag_bytes(std::size_t bytes) {
  constexpr std::size_t most_bytes = 16U << 20U;
  if ((waiting_tag_bytes_ += bytes) > most_bytes) write_batch(written_until_ns_);
}

void ImportedSession::write(store::Batch batch) {
  waiting_items_ = waiting_buckets_ = waiting_tag_bytes_ = 0;
  for (const Loss& loss : batch.rows<Loss>()) {
    if (const auto known = std::ranges::find(losses_, loss.kind, &Loss::kind); known != losses_.end()) {
      known->count += loss.count;
    } else {
      losses_.push_back(loss);
    }
  }
  for (const Name& name : batch.rows<Name>()) scopes_ += name.kind == NameKind::scope ? 1 : 0;
  calls_ += batch.calls;
  for (const Sample& sample : batch.rows<Sample>())
    samples_ += builder_.counters()[index_of(sample.counter)].is_listed() ? 1 : 0;
  events_ += batch.events;
  writer_.write(std::move(batch));
}

std::string ImportedSession::taken() const {
  std::vector<std::string> parts;
  if (scopes_ > 0) parts.push_back(exactly(calls_, "call") + " of " + exactly(scopes_, "scope"));
  if (events_ > 0) parts.push_back(exactly(events_, "event"));
  if (samples_ > 0) {
    parts.push_back(exactly(samples_, "sample") + " of " +
                    exactly(static_cast<std::int64_t>(listed_counters_), "counter"));
  }
  return parts.empty() ? "nothing" : fmt::to_string(fmt::join(parts, ", "));
}

std::string ImportedSession::finish(std::string_view format) {
  for (const auto& [reason, count, first_line] : skipped_) {
    const std::string detail = first_line == 0 ? std::string(reason.detail)
                                               : fmt::format("{} ({}line {})", reason.detail,
                                                             count > 1 ? "first on " : "", first_line);
    builder_.add_loss(reason.kind, count, detail);
  }

  std::error_code ignored;
  builder_.set_info(store::info_key::imported_from,
                    std::filesystem::absolute(request_.input, ignored).string());
  builder_.set_info("imported_format", std::string(format));
  if (!notes_.empty()) builder_.set_info("import_notes", fmt::to_string(fmt::join(notes_, " ")));
  builder_.set_info("imported_with", "cyclescope " CYCLESCOPE_VERSION);
  write(builder_.take_last_batch(0));
  report_progress(1);
  writer_.finish();

  std::string account = fmt::format("Took {} from {}.\n", taken(), format);
  for (const Loss& loss : losses_)
    account += fmt::format("Skipped {} {}: {}.\n", loss.count, loss.kind, loss.detail);
  if (losses_.empty()) account += "Skipped nothing.\n";
  for (const std::string& note : notes_) account += escape_controls(note) + '\n';
  return account;
}

}  // namespace cs::importing
