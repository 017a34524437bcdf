"""Which of a user's options the stable ABI's runtime is compiled with."""

import shlex

import pytest

from tfop.plan import runtime_options


@pytest.mark.parametrize(
    "options",
    [
        "-fsanitize=address,undefined -fno-sanitize-recover=all",
        "-D_GLIBCXX_DEBUG -Wp,-D_GLIBCXX_ASSERTIONS -D_GLIBCXX_USE_CXX11_ABI=0 -DTFOP_KEEP_FLAGS",
        "-std=c++20 -UNDEBUG -DEIGEN_MAX_ALIGN_BYTES=32",
        "-fshort-enums -mabi=ms --param ssp-buffer-size=4 -fan-option-of-next-year",
    ],
)
def test_what_may_change_the_abi_reaches_it(options):
    assert runtime_options.select(options.split()) == options.split()


@pytest.mark.parametrize(
    "options",
    [
        "-Wall -Werror -pedantic-errors --coverage -fprofile-arcs -O0 -g3 -flto=auto -fopenmp",
        "-Iinclude -I 'my folder' -isystem /opt/x -include config.h -DN=3 -D Status=int -U N",
        "-march=native -mavx2 -mfma -DTFOP_CPU_DISPATCH",
        "-flto -fwhole-program-vtables -mllvm -global-isel",
        "-DEIGEN_MATRIXBASE_PLUGIN='\"plugin.h\"' -DEIGEN_USE_MKL_ALL -Imkl",
        "-MD -MT op.o -MF op.d -o op.o -c op.cc",
    ],
)
def test_what_concerns_only_the_users_code_does_not(options):
    assert runtime_options.select([*shlex.split(options), "-D", "_A"]) == ["-D_A"]
