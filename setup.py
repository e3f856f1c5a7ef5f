"""Builds the Python package for pip. It needs a C++17 compiler, and no library."""
import re
from pathlib import Path

from setuptools import Extension, setup  # type: ignore

PROBE = Path("src/probe")
CORE = ("arena_file", "events", "names", "process", "ring", "scopes", "tags")

setup(
    version=re.findall(r"project\(cyclescope VERSION (\S+)", Path("CMakeLists.txt").read_text())[0],
    packages=["cyclescope"],
    package_dir={"cyclescope": f"{PROBE}/python/cyclescope"},
    package_data={"cyclescope": ["*.pyi", "py.typed"]},
    license_files=[f"{PROBE}/LICENSE"],
    ext_modules=[
        Extension(
            "cyclescope._probe",
            [*(f"{PROBE}/core/{name}.cpp" for name in CORE), *sorted(map(str, PROBE.glob("python/*.cpp")))],
            include_dirs=[f"{PROBE}/include"],
            depends=sorted(map(str, [*PROBE.rglob("*.h"), *PROBE.rglob("*.hpp")])),
            extra_compile_args=["-std=c++17", "-O2", "-fno-exceptions", "-fno-rtti", "-fvisibility=hidden"],
            extra_link_args=["-Wl,--as-needed"],
            py_limited_api=True,
        )
    ],
    options={"bdist_wheel": {"py_limited_api": "cp310"}, "build": {"build_base": "build-python"}},
)
