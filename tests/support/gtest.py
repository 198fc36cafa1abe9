"""Runs the C++ test programs, and checks that no test is left out."""

import json
import re
import tempfile

from support.program import ROOT, Program

FOLDERS = sorted({file.parent.name for file in ROOT.glob("tests/*/*_test.cc")})


def written_tests(board, folder):
    """The suite and the name of each test that a folder's source code has for a board."""
    code = "".join(file.read_text() for file in (ROOT / "tests" / folder).glob("*.cc"))
    if board != "sanitize":
        code = re.sub(r"#ifdef EI_ADDRESS_SANITIZER.*?#endif", "", code, flags=re.DOTALL)
    return set(re.findall(r"^TEST(?:_[FP])?\(\s*(\w+),\s*(\w+)\)", code, re.MULTILINE))


def passed_tests(board, folder, selection="*"):
    """Like `written_tests`. A test that fails or is disabled is an error."""
    with tempfile.NamedTemporaryFile() as report:
        program = Program(board, f"tests/{folder}_tests")
        program("--gtest_brief=1", f"--gtest_filter={selection}", f"--gtest_output=json:{report.name}")
        tests = [test for suite in json.load(report)["testsuites"] for test in suite["testsuite"]]
    # Only a kernel that the processor lacks, or what an emulator cannot do, excuses a test.
    may_skip = folder in ("kernels", "lowering") or board not in ("host", "sanitize")
    allowed = ["COMPLETED", "SKIPPED"] if may_skip else ["COMPLETED"]
    assert [test["name"] for test in tests if test["result"] not in allowed] == []
    # A test with parameters is called Instance/Suite.Name/Parameter.
    return {(test["classname"].split("/")[-1], test["name"].split("/")[0]) for test in tests}
