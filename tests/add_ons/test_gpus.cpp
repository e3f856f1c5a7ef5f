// The GPUs' gauges, against a stand-in for NVML and a tree like amdgpu's.
#include "support/sandbox.hpp"

using namespace cs::test;

class TestGpus : public QObject {
  Q_OBJECT

  static constexpr const char* all_gauges = "gpu-busy,gpu-memory,gpu-power,gpu-clock,gpu-temperature";

  static void give_nvml(Sandbox& box, const char* mode) {
    box.set_variable("LD_LIBRARY_PATH", BUILD_DIR "/stand-ins");
    box.set_variable("STAND_IN", mode);
    box.set_variable("CYCLESCOPE_DRM_FOLDER", box.file("drm"));
  }

  static void add_card(const Sandbox& box, const QString& card, const QString& driver,
                       std::initializer_list<std::pair<const char*, const char*>> files) {
    for (const auto& [name, text] : files) box.write("drm/" + card + "/device/" + name, text);
    QFile::link("../../bus/pci/drivers/" + driver, box.file("drm/" + card + "/device/driver"));
  }

  static QMap<QString, double> values_of(const Sandbox& box, const QString& counter) {
    QMap<QString, double> values;
    for (const QJsonObject& row : box.report("samples", {"--name", counter})) {
      if (!row["value"].isNull()) values[row["instance"].toString()] = row["value"].toDouble();
    }
    return values;
  }

  using Values = QMap<QString, double>;

 private Q_SLOTS:
  void each_nvidia_gpu_is_an_instance_and_formulas_can_use_them() {
    Sandbox box;
    give_nvml(box, "");
    box.record({"-I", "20", "-e", all_gauges, "-m", "gap = gpu-busy[0] - gpu-busy[1]", "-m",
                "busy = gpu-busy", "-m", "memory = gpu-memory", "-m", "hottest = gpu-temperature", "--",
                "sleep", "0.4"});
    QCOMPARE(values_of(box, "gpu-busy"), (Values{{"GPU0", 80}, {"GPU1", 20}}));
    QCOMPARE(values_of(box, "gpu-memory"), (Values{{"GPU0", 5e9}, {"GPU1", 1e10}}));
    QCOMPARE(values_of(box, "gpu-power"), (Values{{"GPU0", 250.5}}));
    QCOMPARE(values_of(box, "gpu-clock"), (Values{{"GPU0", 1400}, {"GPU1", 1600}}));
    QCOMPARE(values_of(box, "gap"), (Values{{"", 60}}));
    QCOMPARE(values_of(box, "busy"), (Values{{"", 50}}));
    QCOMPARE(values_of(box, "memory"), (Values{{"", 1.5e10}}));
    QCOMPARE(values_of(box, "hottest"), (Values{{"", 61}}));
    QCOMPARE(box.report("counters").named("gpu-power")["note"].toString(),
             "GPU1 does not give it (Not Supported)");
    CHECK_CONTAINS(box.run({"cyclescope", "doctor"}).out, "GPU0 is Stand-in 0, GPU1 is Stand-in 1");
  }

  void amd_gpus_are_read_from_their_files_in_the_order_of_their_cards() {
    Sandbox box;
    give_nvml(box, "no-driver");
    add_card(box, "card0", "i915", {{"gpu_busy_percent", "99\n"}});
    add_card(box, "card2-DP-1", "amdgpu", {{"gpu_busy_percent", "99\n"}});
    add_card(box, "card2", "amdgpu",
             {{"gpu_busy_percent", "35\n"},
              {"mem_info_vram_used", "8589934592\n"},
              {"hwmon/hwmon4/power1_average", "93500000\n"},
              {"hwmon/hwmon4/freq1_input", "1700000000\n"},
              {"hwmon/hwmon4/temp1_input", "48000\n"}});
    add_card(box, "card10", "amdgpu",
             {{"gpu_busy_percent", "0\n"},
              {"mem_info_vram_used", ""},
              {"hwmon/hwmon5/power1_input", "140000000\n"},
              {"hwmon/hwmon5/temp2_input", "52500\n"}});
    box.record({"-I", "20", "-e", all_gauges, "-m", "memory = gpu-memory", "--", "sleep", "0.4"});
    QCOMPARE(values_of(box, "gpu-busy"), (Values{{"GPU0", 35}, {"GPU1", 0}}));
    QCOMPARE(values_of(box, "gpu-memory"), (Values{{"GPU0", 8589934592}}));
    QCOMPARE(values_of(box, "memory"), Values());  // A sum that lacks a part is missing.
    QCOMPARE(values_of(box, "gpu-power"), (Values{{"GPU0", 93.5}, {"GPU1", 140}}));
    QCOMPARE(values_of(box, "gpu-clock"), (Values{{"GPU0", 1700}}));
    QCOMPARE(values_of(box, "gpu-temperature"), (Values{{"GPU0", 48}, {"GPU1", 52.5}}));
  }

  // The driver's call takes an hour, so a recorder that waited for it would never end.
  void a_driver_that_hangs_leaves_a_gap_and_delays_nothing() {
    Sandbox box;
    give_nvml(box, "hangs");
    box.record({"-I", "20", "-e", "gpu-busy,gpu-clock,machine-memory", "--", "sleep", "1"});
    const auto count = [&](const char* counter, bool has_value) {
      return std::ranges::count_if(box.report("samples", {"--name", counter}), [&](const QJsonObject& row) {
        return row["value"].isNull() != has_value;
      });
    };
    CHECK_BETWEEN(count("gpu-busy", true), 0, 6);
    CHECK_BETWEEN(count("gpu-busy", false), 20, 1000);
    CHECK_BETWEEN(count("gpu-clock", true), 20, 1000);
    CHECK_BETWEEN(count("machine-memory", true), 15, 1000);
  }

  void with_no_gpu_list_doctor_and_the_session_say_so() {
    Sandbox box;
    give_nvml(box, "no-driver");
    const QString why =
        "there is no GPU: NVIDIA's NVML does not start (Driver Not Loaded), and no card uses amdgpu";
    const Rows listed = parse_rows(box.run({"cyclescope", "list", "gpu-*", "--format", "json"}).out);
    QCOMPARE(listed.texts("name").join(','), all_gauges);
    QCOMPARE(listed.texts("status"), QStringList(5, why));
    CHECK_CONTAINS(box.run({"cyclescope", "doctor"}).out, why);
    box.record({"-e", "gpu-busy", "--", "true"});
    QCOMPARE(box.report("counters").named("gpu-busy")["status"].toString(), why);
  }
};

QTEST_GUILESS_MAIN(TestGpus)
#include "test_gpus.moc"
