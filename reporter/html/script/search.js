// Finds the functions that a search means.

/** @param {string} source */
function expressionOf(source) {
    try {
        return new RegExp(source, "i");
    } catch {
        return null;
    }
}

/**
 * C++ names are full of what patterns use, so the text is taken literally if that finds anything, then as a
 * glob, and only then as a regular expression.
 * @param {RecordedFunction[]} functions
 * @param {string} search
 * @returns {boolean[]} For each function, whether its name or its image matches.
 */
export function findFunctions(functions, search) {
    const literal = search.trim().replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
    const glob = `^${literal.replaceAll("\\*", ".*").replaceAll("\\?", ".")}$`;
    /** @type {boolean[]} */
    let found = [];
    for (const expression of [literal, glob, search.trim()].map(expressionOf)) {
        found = functions.map(({ name, fullName, image }) =>
            [name, fullName, image].some((text) => text !== undefined && expression?.test(text)),
        );
        if (found.includes(true)) break;
    }
    return found;
}
