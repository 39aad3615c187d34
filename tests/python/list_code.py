"""Lists functions of the standard library for check_python_code, with what Python itself says of each.

A line has: the minor version, the file, the bare name, the qualified name, the first line, the line table in
hexadecimal after an x, and then pairs of a byte offset and its line."""
import dis
import importlib
import inspect
import sys
from types import CodeType
from typing import Iterator

MODULES = "argparse asyncio.base_events dataclasses difflib email.message functools logging pydoc tarfile unittest.mock"


def qualified_names(code: CodeType) -> Iterator[tuple[CodeType, str]]:
    """Before 3.11 a function's qualified name is the constant that is loaded after its code.

    Class bodies are left out, and so are the functions that 3.14 makes for annotations, which no script defines."""
    constants = [each.argval for each in dis.get_instructions(code) if each.opname == "LOAD_CONST"]
    for inner, following in zip(constants, constants[1:] + [None]):
        if isinstance(inner, CodeType):
            if inner.co_flags & inspect.CO_OPTIMIZED and inner.co_name != "__annotate__":
                yield inner, getattr(inner, "co_qualname", None) or str(following)
            yield from qualified_names(inner)


for module in MODULES.split():
    path = inspect.getfile(importlib.import_module(module))
    with open(path, "rb") as script:
        top = compile(script.read(), path, "exec")
    for function, name in qualified_names(top):
        table = getattr(function, "co_linetable", None) or getattr(function, "co_lnotab")
        starts = [f"{offset} {line}" for offset, line in dis.findlinestarts(function) if line]
        print(sys.version_info.minor, path, function.co_name, name, function.co_firstlineno, "x" + table.hex(), *starts)
