"""vary_build_id.py LIBRARY BUILD_ID COUNT: writes that many copies, libwork0.so and so on, each with a
build-id of its own."""

import sys
from pathlib import Path

original = Path(sys.argv[1]).read_bytes()
build_id = bytes.fromhex(sys.argv[2])
for number in range(int(sys.argv[3])):
    varied = number.to_bytes(len(build_id), "big")
    Path(f"libwork{number}.so").write_bytes(original.replace(build_id, varied))
