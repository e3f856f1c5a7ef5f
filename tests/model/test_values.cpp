#include "base/shell_words.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "model/summary.hpp"
#include "support/property.hpp"
#include "support/sandbox.hpp"

#include <cmath>

using namespace cs;
using namespace cs::test;

class TestValues : public QObject {
  Q_OBJECT

 private Q_SLOTS:
  void durations_have_three_digits_and_a_unit() {
    QCOMPARE(format_duration(0), "0 ns");
    QCOMPARE(format_duration(41'234), "41.2 µs");
    QCOMPARE(format_duration(999'600), "1.00 ms");
    QCOMPARE(format_duration(28.9e9), "28.9 s");
    QCOMPARE(format_amount(1'380'000), "1.38 M");
    QCOMPARE(format_time(89'765'432'100, millisecond), "1:29.765");
    QCOMPARE(format_time(7289 * second, second), "2:01:29");
  }

  void a_share_is_never_rounded_to_nothing_or_everything() {
    QCOMPARE(format_share(0.001), "<1%");
    QCOMPARE(format_share(0.999), ">99%");
    QCOMPARE(format_share(1), "100%");
  }

  void control_characters_and_bad_bytes_are_escaped() {
    QCOMPARE(to_valid_utf8("é\xff"), "é\\xff");
    QVERIFY(holds([](const std::string& bytes) {
      const std::string text = escape_controls(bytes);
      RC_ASSERT(QString::fromStdString(text).toStdString() == text);
      RC_ASSERT(std::none_of(text.begin(), text.end(),
                             [](unsigned char byte) { return byte < 0x20 || byte == 0x7F; }));
    }));
  }

  void any_command_survives_being_joined_and_split() {
    QVERIFY(holds(
        [](const std::vector<std::string>& words) { RC_ASSERT(split_words(join_words(words)) == words); }));
    CHECK_CONTAINS(error_of([] { split_words("echo 'open"); }), "quote");
  }

  void percentiles_are_within_one_percent_of_the_nearest_rank() {
    QVERIFY(holds([] {
      std::vector<Nanos> durations(any_in<std::size_t>(1, 3000));
      const Nanos longest = Nanos{1} << any_in(1, 44);
      DurationAccumulator accumulator;
      for (Nanos& duration : durations) accumulator.add(Outlier{duration = any_in<Nanos>(0, longest)});
      std::sort(durations.begin(), durations.end());
      const DurationSummary summary = accumulator.take();
      for (const auto& [percentile, thousandths] : {std::pair{Percentile::p50, 500U},
                                                    {Percentile::p90, 900U},
                                                    {Percentile::p99, 990U},
                                                    {Percentile::p999, 999U}}) {
        const Nanos exact = durations[(durations.size() * thousandths + 999) / 1000 - 1];
        RC_ASSERT(std::abs(summary.percentile(percentile).value() - exact) * 100 <= exact);
      }
    }));
  }

  void the_deviation_of_long_like_calls_keeps_its_precision() {
    DurationAccumulator accumulator;
    for (const Nanos extra : {2, 4, 4, 4, 5, 5, 7, 9}) accumulator.add(Outlier{3600 * second + extra});
    QCOMPARE(accumulator.take().stddev(), 2.0);
  }

  void an_empty_summary_has_no_figures() {
    const DurationSummary none;
    QVERIFY(!none.min() && !none.max() && !none.mean() && !none.stddev() &&
            !none.percentile(Percentile::p50));
  }
};

QTEST_GUILESS_MAIN(TestValues)
#include "test_values.moc"
