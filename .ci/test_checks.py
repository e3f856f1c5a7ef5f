"""Plants faults in small trees, and sees that the scripts of this folder report them. './dev lint' runs it."""
import json
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

SCRIPTS = Path(__file__).resolve().parent


class PlantedTree(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.root = Path(folder.name).resolve()

    def plant(self, files: dict[str, str]) -> None:
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(text)

    def findings(self, script: str, *files: Path) -> list[str]:
        run = subprocess.run([SCRIPTS / script, self.root, *files], check=False, capture_output=True, text=True)
        found = [line.removeprefix(f"{self.root}/") for line in run.stdout.splitlines() if ": error: " in line]
        self.assertEqual((run.returncode, run.stderr), (1 if found else 0, ""), run.stdout)
        return found


class Layers(PlantedTree):
    def setUp(self) -> None:
        super().setUp()
        self.plant({
            "src/base/a.hpp": "#include <vector>",
            "src/probe/include/cyclescope/a.h": "",
            "src/query/a.hpp": '#include "base/a.hpp"',
            "src/demo/a.cpp": "#include <cyclescope/a.h>",
            "ui/plots/a.hpp": '#include "query/a.hpp"\n#include <QWidget>',
            "ui/widgets/a.hpp": '#include "plots/a.hpp"',
        })

    def test_includes_that_follow_the_order_pass(self) -> None:
        self.assertEqual(self.findings("layers"), [])

    def test_each_kind_of_violation_fails(self) -> None:
        for file, include, complaint in (
            ("src/store/streams/b.cpp", '"query/a.hpp"', "src/store may not use src/query"),
            ("src/store/b.cpp", '"../query/a.hpp"', "src/store may not use src/query"),
            ("src/query/b.cpp", "<cyclescope/a.h>", "src/query may not use src/probe"),
            ("src/probe/core/b.cpp", '"base/a.hpp"', "src/probe may not use src/base"),
            ("src/cli/b.cpp", '"plots/a.hpp"', "src/cli may not use ui/plots"),
            ("src/cli/b.cpp", "<QString>", "nothing under src may use Qt"),
            ("src/cli/b.cpp", "<QtCore/qstring.h>", "nothing under src may use Qt"),
            ("ui/plots/b.cpp", '"widgets/a.hpp"', "ui/plots may not use ui/widgets"),
            ("src/extra/b.cpp", "<vector>", "src/extra is not a known layer"),
        ):
            with self.subTest(file=file, include=include):
                self.plant({file: f"#include {include}"})
                found = self.findings("layers")
                (self.root / file).unlink()
                self.assertEqual(len(found), 1)
                self.assertIn(f"{file}:1: error: {complaint}", found[0])


class PrivateNames(PlantedTree):
    def plant_private(self, files: dict[str, str]) -> None:
        self.plant({name: f"namespace {{\n{text}\n}}  // namespace\n" for name, text in files.items()})

    def test_a_name_that_two_files_of_a_folder_share_fails(self) -> None:
        for first, second in (
            ("int twice(int value) { return 0; }", "std::map<int, int> twice(double value) {"),
            ("constexpr int twice = 1;", "struct twice {"),
            ("using twice = int;", "using twice = long;"),
        ):
            with self.subTest(first):
                self.plant_private({"src/query/a.cpp": first, "src/query/b.cpp": second})
                [found] = self.findings("private-names")
                self.assertIn("src/query/b.cpp:2: error: 'twice' is also private to src/query/a.cpp:2", found)

    def test_other_folders_own_overloads_and_equal_aliases_pass(self) -> None:
        self.plant_private({"src/query/a.cpp": "using Id = int;\nvoid f(int);\nvoid f(long);",
                            "src/query/b.cpp": "using Id = int;", "src/store/a.cpp": "void f(int);"})
        self.assertEqual(self.findings("private-names"), [])


class Tidy(PlantedTree):
    def assert_same_alone_and_together(self, sources: dict[str, str], expected: set[tuple[str, str]]) -> None:
        sources = sources | {f"sound_{number}.cpp": f"int sound_{number}();" for number in range(8)}
        self.plant({f"src/{name}": text + "\n" for name, text in sources.items()})
        files = [self.root / "src" / name for name in sources if name.endswith(".cpp")]
        compiler = "c++ -std=c++20 -Wall -Wshadow -Werror -c"
        self.plant({"compile_commands.json": json.dumps([
            {"directory": str(self.root), "file": str(file), "command": f"{compiler} {file}"} for file in files])})
        alone = {finding for file in files for finding in self.findings("tidy", file)}
        self.assertEqual(set(self.findings("tidy", *files)), alone)
        self.assertEqual(set(re.findall(r"^src/([\w.]+):.*\[([\w-]+)", "\n".join(alone), re.MULTILINE)), expected)

    def test_company_hides_no_finding(self) -> None:
        self.assert_same_alone_and_together({
            "lacks_an_include.cpp": "Shared make();",
            "shadows.cpp": "int outer(int x) { if (x < 0) { int x = 1; return x; } return 0; }",
            "unused_constant.cpp": "namespace { const int spare = 1; }",
            "unused_using.cpp": "namespace n { int used(); }\nusing n::used;",
            "OddName.cpp": "int odd(int x) { if (x < 0) { return -1; } else { return 1; } }",
            "two_kinds.cpp": "int two(int x) { if (x < 0) { int x = 1; return x; } else { return 1; } }",
        }, {
            ("lacks_an_include.cpp", "clang-diagnostic-error"),
            ("shadows.cpp", "clang-diagnostic-shadow"),
            ("unused_constant.cpp", "clang-diagnostic-unused-const-variable"),
            ("unused_using.cpp", "misc-unused-using-decls"),
            ("OddName.cpp", "readability-else-after-return"),
            ("two_kinds.cpp", "clang-diagnostic-shadow"),
            ("two_kinds.cpp", "readability-else-after-return"),
        })

    def test_a_finding_in_a_header_hides_no_other(self) -> None:
        self.assert_same_alone_and_together({
            "shared.hpp": "inline int sign(int x) { if (x < 0) { return -1; } else { return 1; } }",
            "includes.cpp": '#include "shared.hpp"',
            "unused_alias.cpp": "namespace n {}\nnamespace spare = n;",
        }, {("shared.hpp", "readability-else-after-return"), ("unused_alias.cpp", "misc-unused-alias-decls")})

    def test_company_adds_no_finding(self) -> None:
        self.assert_same_alone_and_together({
            "a.cpp": "namespace { int size = 1; }\nint first(int left);\nint a() { return size; }",
            "b.cpp": "namespace { int size = 2; }\nint b() { return size; }",
            "c.cpp": "int first(int right) { int size = right; return size; }",
        }, set())


if __name__ == "__main__":
    unittest.main()
