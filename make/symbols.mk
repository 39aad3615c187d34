# What symbols/ inflates debug sections and MiniDebugInfo with, and dlopen for libdebuginfod.

LIBRARIES += -ldeflate -lisal -lzstd -llzma -ldl
