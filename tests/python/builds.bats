#!/usr/bin/env bats
# What depends on how one $PYTHON was built and installed.

load ../cli/common
load ../cli/python

setting() { "$PYTHON" -c "import sysconfig; print(sysconfig.get_config_var('$1'))"; }

@test "the layout is what the version's own headers say" {
    [[ -e $(setting INCLUDEPY)/Python.h ]] || skip "its headers are not installed"
    gcc -I"$ROOT" -isystem "$(setting INCLUDEPY)" -o check "$BATS_TEST_DIRNAME/check_layout.c" \
        "$ROOT/recorder/interpreters/cpython_layout.c"
    run -0 ./check
    contains "$output" "agree"
}

@test "line tables and qualified names are read as Python itself reads them, over its standard library" {
    "$PYTHON" "$BATS_TEST_DIRNAME/list_code.py" >code
    run -0 check_python_code <code
    echo "# $output" >&3
}

@test "a virtual environment is read" {
    needs_perf
    "$PYTHON" -m venv --without-pip --copies environment
    prec -g environment/bin/python kinds.py method generator
    read_stacks --own
    has_stack '^<module>;generator;numbers;spin '
}

@test "a stripped shared library is read, in a program of another name" {
    needs_perf
    local library
    library=$(setting LIBDIR)/libpython$(setting LDVERSION).so.1.0
    [[ -e $library ]] || skip "it has no shared library"
    strip -o "${library##*/}" "$library"
    echo 'int Py_BytesMain(int, char **); int main(int n, char **words) { return Py_BytesMain(n, words); }' >host.c
    gcc -o host host.c "./${library##*/}" -Wl,-rpath,"$PWD"
    PYTHONHOME=$(setting prefix) prec -g ./host kinds.py method generator
    read_stacks
    has_stack '_PyEval_EvalFrameDefault;<module>;(.*;)?generator;(.*;)?numbers;(.*;)?spin'
    contains "$(prep)" "${library##*/}"
}
