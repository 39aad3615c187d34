/* For -D smart, and as the first step to a short name. Spells the C++ standard library's types as programmers
 * do: without inline namespaces, ABI tags and default template arguments, and by their usual typedefs. */
#pragma once

/* Changes the name in place, which never makes it longer. */
void standard_types_simplify(char *name);
