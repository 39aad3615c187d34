/* CPython as a language: finds a thread's state in the interpreter's memory, and walks its frames. */
#pragma once

#include "recorder/interpreters/language.h"

extern const struct language cpython_language;
