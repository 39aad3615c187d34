// Everything that the reader has chosen, and its spelling in the address, so that a link shows the same view.

/**
 * @typedef {object} Choices
 * @property {number} side Which recording is shown.
 * @property {number} event In the newest recording's order.
 * @property {number[]} range The first time step and one past the last, or empty for all.
 * @property {number[]} threads Tracks, or empty for all.
 * @property {number | null} process A pid.
 * @property {string} state Of the threads, or empty for all.
 * @property {number | null} focus Only stacks that hold this function count.
 * @property {boolean} own
 * @property {boolean} inverted
 * @property {number[]} zoom The functions from below the flame graph's root to the frame that fills it.
 * @property {string} search
 * @property {boolean} lines Whether the table lists lines and not functions.
 * @property {string} sort A column's title, or empty for the first.
 * @property {boolean} ascending
 * @property {number | null} function Null leaves it to the hottest.
 * @property {number[]} line A file and a line's number, or empty.
 * @property {number | null} listing An index into the listing's buttons. Null leaves it to what there is.
 * @property {boolean} dark It belongs to the reader and not to the view, so a link leaves it out.
 */

/** @param {PageData} data @returns {Choices} */
export function defaultChoices({ recordings }) {
    return {
        side: recordings.length - 1,
        event: 0,
        range: [],
        threads: [],
        process: null,
        state: "",
        focus: null,
        own: false,
        inverted: false,
        zoom: [],
        search: "",
        lines: false,
        sort: "",
        ascending: false,
        function: null,
        line: [],
        listing: null,
        dark: false,
    };
}

/** Only what differs from the defaults is spelt out. @param {Choices} chosen @param {PageData} data */
export function fragmentOf(chosen, data) {
    const fields = new URLSearchParams();
    for (const [key, usual] of Object.entries(defaultChoices(data))) {
        const value = chosen[/** @type {keyof Choices} */ (key)];
        if (key !== "dark" && String(value) !== String(usual))
            fields.set(key, Array.isArray(value) ? value.join(".") : String(value));
    }
    return fields.toString();
}

/** A value of the same type as the usual one. @param {string} text @param {unknown} usual */
function parseChoice(text, usual) {
    if (typeof usual === "string") return text;
    if (typeof usual === "boolean") return text === "true";
    if (Array.isArray(usual)) return /^\d+(\.\d+)*$/.test(text) ? text.split(".").map(Number) : usual;
    return /^\d+$/.test(text) ? Number(text) : usual;
}

/**
 * An address is outside input: it may be cut short, edited, or meant for another page. What does not fit this
 * one gets its default.
 * @param {string} fragment
 * @param {PageData} data
 * @returns {Choices}
 */
export function choicesOf(fragment, data) {
    const fields = new URLSearchParams(fragment);
    const usual = defaultChoices(data);
    const parsed = Object.entries(usual).map(([key, value]) => [
        key,
        parseChoice(fields.get(key) ?? "", value),
    ]);
    const chosen = /** @type {Choices} */ (Object.fromEntries(parsed));
    const side = chosen.side < data.recordings.length ? chosen.side : usual.side;
    const { functions, tracks, stepCount } = data.recordings[side];
    const known = (/** @type {number | null} */ id) => (functions[id ?? -1]?.image ? id : null);
    const [from, to] = chosen.range;
    const { range, threads, process, state, focus, own } = usual;
    return {
        ...chosen,
        side,
        event: chosen.event < data.recordings[usual.side].events.length ? chosen.event : 0,
        range: chosen.range.length === 2 && from < to && to <= stepCount ? chosen.range : [],
        threads: chosen.threads.filter((track) => track < tracks.length),
        process: tracks.some(({ pid }) => pid === chosen.process) ? chosen.process : null,
        focus: known(chosen.focus),
        function: known(chosen.function),
        listing: (chosen.listing ?? 0) < 3 ? chosen.listing : null,
        // A verdict is about whole runs, so a comparison has no selection.
        ...(data.comparison && { range, threads, process, state, focus, own, lines: false }),
    };
}
