"""The installed library, as other builds find it, and the examples built against it."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import manual
import pytest
from conftest import BUILD, DATA, ROOT
from recorded import network

EXAMPLES = ROOT / "docs/examples"
STRICT = ["-Wall", "-Wextra", "-pedantic", "-Werror"]
EXPORTED = {
    "libktune": (ROOT / "tools/packaging/exported-symbols.txt").read_text().split(),
    "libktune-tune": (ROOT / "tools/packaging/exported-tune-symbols.txt").read_text().split(),
}
ONLY_CORRECT = {"constraints": {"correct": "MODE in [0, 7]"}}
FAULTS = {"MODE=0: ok", "MODE=1: crash", "MODE=2: timeout", "MODE=3: wrong"}


def run(*command, env=None, cwd=None):
    done = subprocess.run(
        [*map(str, command)], env=env, cwd=cwd, capture_output=True, text=True, timeout=300, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def build_option(name):
    options = json.loads((BUILD / "meson-info/intro-buildoptions.json").read_text())
    return next(option["value"] for option in options if option["name"] == name)


def sanitizer_flags():
    """A program needs the sanitizers that the library was built with."""
    return [] if build_option("b_sanitize") == "none" else [f"-fsanitize={build_option('b_sanitize')}"]


class Installed:
    def __init__(self, folder):
        run("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", folder)
        self.prefix = folder / build_option("prefix").lstrip("/")
        self.lib = self.prefix / build_option("libdir")

    def pkg_config(self, *flags, package="ktune"):
        path = f"{self.lib / 'pkgconfig'}:{os.environ.get('PKG_CONFIG_PATH', '')}"
        return run("pkg-config", *flags, package, env={**os.environ, "PKG_CONFIG_PATH": path}).split()

    def build(self, source, folder, *more, package="ktune"):
        program = folder / source.stem
        flags = [
            *self.pkg_config("--cflags", "--libs", package=package),
            f"-Wl,-rpath,{self.lib}",
            *sanitizer_flags(),
        ]
        run("cc", "-std=c99", *STRICT, source, "-o", program, *flags, *more)
        return program


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    return Installed(tmp_path_factory.mktemp("installed"))


def assert_plans(program, ktune):
    assert run(program, env={**ktune.env, "KTUNE_DEVICE": "profile:a100"}).startswith("model TILE_M=")


def test_a_new_process_gets_the_winner_that_tune_stored(installed, ktune):
    program = installed.build(EXAMPLES / "best.c", ktune.folder)
    subject = ["gemm", "--device", "opencl:0", "--problem", "m=48,n=40,k=32"]
    winner = ktune.json("tune", *subject, "--max-evals", 2, "--strategy", "random")["best"]["config"]
    blocks = ktune.json("best", *subject)["stages"][0]["grid"][0]
    printed = run(program, 48, 40, 32, env={**ktune.env, "KTUNE_DEVICE": "opencl:0"})
    assert printed == f"exact TILE_M={winner['TILE_M']} blocks={blocks}\n"


def test_the_tuning_example_gets_past_a_crash_and_a_hang(installed, ktune):
    program = installed.build(EXAMPLES / "tune.c", ktune.folder, package="ktune-tune")
    *trials, verdict = run(program, env={**ktune.env, "KTUNE_DEVICE": "opencl:0"}).splitlines()
    assert len(trials) == 5 and {line.split(", ")[1] for line in trials} == FAULTS
    assert re.fullmatch(r"BLOCK=\d+, MODE=0 wins, and the lookup is exact", verdict)


def tune_variants(program, gpu, **env):
    """Runs the tuning example on a kernel of the test driver, and returns how many trials it made."""
    template = gpu.write(
        "faults.json", json.loads((ROOT / "tests/gpu/faults.json").read_text()) | ONLY_CORRECT
    )
    shutil.copy(ROOT / "tests/gpu/faults.cu", gpu.folder)
    *trials, verdict = run(program, template, env={**gpu.env, "KTUNE_DEVICE": "cuda:0", **env}).splitlines()
    assert verdict.endswith("the lookup is exact")
    return len(trials)


def test_a_program_tunes_in_a_home_folder_that_nodes_share(installed, gpu):
    program = installed.build(EXAMPLES / "tune.c", gpu.folder, package="ktune-tune")
    home = gpu.folder / "home"
    home.mkdir()
    del gpu.env["KTUNE_DB"]
    gpu.env.update(network(home), HOME=str(home))
    for node, trials in (("first", 2), ("second", 0)):
        (gpu.folder / node).mkdir()
        assert tune_variants(program, gpu, TMPDIR=str(gpu.folder / node)) == trials
    assert not list(home.rglob("ktune.db"))


def test_a_static_program_tunes_with_the_worker_beside_it_or_says_that_there_is_none(installed, gpu):
    own = gpu.write("own.c", "int sweep_run = 1, store_open = 2;\n")
    flags = installed.pkg_config("--static", "--cflags", "--libs", package="ktune-tune")
    flags = [f"-l:lib{flag[2:]}.a" if flag.startswith("-lktune") else flag for flag in flags]
    program = gpu.folder / "static"
    run("cc", EXAMPLES / "tune.c", own, "-o", program, *flags, *sanitizer_flags())
    assert "libktune" not in run("readelf", "-d", program)
    with pytest.raises(AssertionError, match="cannot run /nowhere as ktune-worker"):
        tune_variants(program, gpu, KTUNE_WORKER="/nowhere")
    shutil.copy(installed.lib / "ktune-worker", gpu.folder)
    assert tune_variants(program, gpu) == 2


def test_libktune_holds_no_search_worker_or_sync_code(installed):
    names = {library: run("nm", installed.lib / f"{library}.a") for library in EXPORTED}
    for name in ("strategy_auto", "sweep_run", "process_start", "sync_run"):
        assert name in names["libktune-tune"] and name not in names["libktune"]


def test_the_tutorial_leads_from_a_kernel_to_its_launch(installed, ktune):
    env = {
        **ktune.env,
        "KTUNE_DEVICE": "opencl:0",
        "PATH": f"{installed.prefix / 'bin'}:{os.environ['PATH']}",
        "PKG_CONFIG_PATH": f"{installed.lib / 'pkgconfig'}:{os.environ.get('PKG_CONFIG_PATH', '')}",
        "LD_LIBRARY_PATH": f"{installed.lib}:{os.environ.get('LD_LIBRARY_PATH', '')}",
    }
    strict_cc = f'cc() {{ command cc {" ".join(STRICT + sanitizer_flags())} "$@"; }}'
    for step in manual.steps("tutorial.md"):
        if step["command"]:
            printed = run("bash", "-c", f"{strict_cc}; {step['command']}", env=env, cwd=ktune.folder)
            manual.assert_shown(step, printed, varying=r"DEVICE|\d+")
            continue
        if step["name"] == "smooth.json":
            draft, edited = json.loads((ktune.folder / step["name"]).read_text()), json.loads(step["content"])
            assert all(draft[key] == edited[key] for key in ("problem", "arguments", "stages"))
        ktune.write(step["name"], step["content"])
    assert printed == step["output"].lstrip() == "y[10] = 32, from a plan of origin exact\n"
    assert "smooth" in (ktune.folder / "report.html").read_text()


def test_the_man_page_the_completion_and_the_schema_are_installed_where_they_are_sought(installed, ktune):
    template = run(installed.prefix / "bin/ktune", "init", DATA / "saxpy.cl", "-o", "-", env=ktune.env)
    schema = installed.prefix / "share/ktune/template.schema.json"
    assert schema.exists() and json.loads(template)["$schema"] == schema.as_uri()
    assert (installed.prefix / "share/man/man1/ktune.1").read_text().startswith(".TH KTUNE 1")
    assert "complete -F" in (installed.prefix / "share/bash-completion/completions/ktune.bash").read_text()


def test_a_copy_of_an_installed_built_in_is_the_same_kernel(installed, ktune):
    shutil.copytree(installed.prefix / "share/ktune/kernels", ktune.folder / "mine")
    plans = [ktune.json("plan", name, "--device", "profile:h100") for name in ("mine/scan.json", "scan")]
    assert plans[0] == plans[1]


def test_the_opencl_example_computes_its_dot_product(installed, ktune):
    program = installed.build(EXAMPLES / "opencl.c", ktune.folder, "-lOpenCL")
    assert run(program, env=ktune.env) == "400000 from a plan of origin model\n"


def test_the_cuda_example_builds(installed, tmp_path):
    toolkit = Path(os.environ.get("CUDA_PATH", "/usr/local/cuda"))
    assert (toolkit / "lib64/libcudart.so").exists(), f"no CUDA toolkit in {toolkit}; ./dev test installs one"
    flags = ["-isystem", toolkit / "include", "-L", toolkit / "lib64", "-lcudart"]
    assert "ktune_launch" in run("nm", "-u", installed.build(EXAMPLES / "cuda.c", tmp_path, *flags))


def test_the_static_library_links_beside_names_that_it_uses_inside(installed, ktune):
    own = ktune.write("own.c", "int evaluate = 1, store_open = 2, arena_free = 3;\n")
    flags = installed.pkg_config("--static", "--cflags", "--libs")
    flags[flags.index("-lktune")] = "-l:libktune.a"
    program = ktune.folder / "static"
    run("cc", EXAMPLES / "best.c", own, "-o", program, *flags, *sanitizer_flags())
    assert "libktune" not in run("readelf", "-d", program)
    assert_plans(program, ktune)


def test_cmake_finds_the_package(installed, ktune, gpu):
    ktune.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.13)\nproject(user C)\nfind_package(ktune 0.1 REQUIRED)\n"
        f'add_executable(best "{EXAMPLES}/best.c")\ntarget_link_libraries(best ktune::ktune)\n'
        f'add_executable(tune "{EXAMPLES}/tune.c")\ntarget_link_libraries(tune ktune::tune)\n',
    )
    build = ktune.folder / "build"
    options = [f"-DCMAKE_PREFIX_PATH={installed.prefix}", f"-DCMAKE_C_FLAGS={' '.join(sanitizer_flags())}"]
    run("cmake", "-S", ktune.folder, "-B", build, "-G", "Ninja", *options)
    run("cmake", "--build", build)
    assert_plans(build / "best", ktune)
    assert tune_variants(build / "tune", gpu) == 2


def test_a_meson_subproject_installs_only_the_library_that_its_parent_links(tmp_path):
    """It only configures; `./dev check-release` builds and runs the same project."""
    (tmp_path / "subprojects").mkdir()
    (tmp_path / "subprojects/ktune").symlink_to(ROOT)
    (tmp_path / "meson.build").symlink_to(ROOT / "tests/release/meson.build")
    (tmp_path / "best.c").symlink_to(EXAMPLES / "best.c")
    run("meson", "setup", "--force-fallback-for=ktune", tmp_path / "build", tmp_path)
    files = json.loads((tmp_path / "build/meson-info/intro-installed.json").read_text())
    assert {Path(path).name.split(".so")[0] for path in files.values()} == {"best", "libktune"}
    run("meson", "setup", "--reconfigure", "-Dktune:tuning=true", tmp_path / "build", tmp_path)
    files = json.loads((tmp_path / "build/meson-info/intro-installed.json").read_text())
    assert {Path(path).name.split(".so")[0] for path in files.values()} == {"best", *EXPORTED, "ktune-worker"}


def test_the_soname_and_the_versions_agree(installed):
    assert "soname: [libktune.so.0]" in run("readelf", "-d", installed.lib / "libktune.so")
    version = installed.pkg_config("--modversion")[0]
    assert f'#define KTUNE_VERSION "{version}"' in (installed.prefix / "include/ktune.h").read_text()


@pytest.mark.parametrize("library", EXPORTED)
@pytest.mark.parametrize(("ending", "flag"), [(".so", "--dynamic"), (".a", "--extern-only")])
def test_exactly_the_listed_symbols_are_exported(installed, library, ending, flag):
    listing = run("nm", flag, "--defined-only", installed.lib / (library + ending))
    assert sorted(re.findall(r"^[0-9a-f]+ \w (\S+)$", listing, re.MULTILINE)) == EXPORTED[library]


@pytest.mark.parametrize(("header", "library"), [("ktune.h", "libktune"), ("ktune_tune.h", "libktune-tune")])
def test_the_header_declares_the_listed_symbols(header, library):
    declared = re.findall(r"^KTUNE_API [^(]*?(\w+)\(", (ROOT / "include" / header).read_text(), re.MULTILINE)
    assert set(declared) == set(EXPORTED[library]) - {"ktune_tuner_link"}


@pytest.mark.parametrize("compiler", ["cc -x c -std=c99", "c++ -x c++ -std=c++11"])
def test_the_header_compiles_alone_and_keeps_its_layout(installed, compiler):
    flags = [*STRICT, "-fsyntax-only", "-I", installed.prefix / "include"]
    assert run(*compiler.split(), *flags, ROOT / "tests/library/layout.c") == ""
    assert run(*compiler.split(), *flags, ROOT / "tests/tuning/layout.c") == ""
