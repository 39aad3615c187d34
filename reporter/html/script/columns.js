// The rows and columns of the table of functions: for one recording, or for a comparison.

import { clippedName, element, swatch } from "./dom.js";
import { functionColour } from "./palette.js";
import { costText, countText, growthText, intervalText, percentText } from "./wording.js";
/** @import { Model } from "./model.js" */

/**
 * @typedef {object} Row
 * @property {number} side
 * @property {number} id The function's, on that side.
 * @property {RecordedFunction} function
 * @property {number[]} [line] Its file and number, if the row is one line of the function.
 */

/**
 * @typedef {object} Column
 * @property {string} title
 * @property {string} [className]
 * @property {string} [help]
 * @property {(row: Row) => number | string} key What it sorts by.
 * @property {(row: Row, cell: HTMLElement) => void} fill
 */

/** @typedef {{ rows: Row[], columns: Column[] }} Sheet Sorting keeps the rows' order among equals. */

/** @type {Column[]} */
const NAME_COLUMNS = [
    {
        title: "Function",
        className: "name",
        key: (row) => row.function.name,
        fill(row, cell) {
            const tag = row.function.inlined ? element("span", "tag", "inlined") : "";
            cell.append(
                element("div", "", swatch(functionColour(row.function)), clippedName(row.function), tag),
            );
        },
    },
    {
        title: "Image",
        className: "image",
        key: (row) => row.function.image,
        fill: (row, cell) => cell.append((cell.title = row.function.image)),
    },
];

/**
 * @param {string} title
 * @param {(row: Row) => number} key
 * @param {(value: number) => string} text
 * @returns {Column}
 */
function numberColumn(title, key, text) {
    return { title, key, fill: (row, cell) => cell.append(text(key(row))) };
}

/**
 * @param {string} title
 * @param {string} help
 * @param {(row: Row) => number} key
 * @param {number} whole
 * @param {(row: Row) => Margin} margin
 * @returns {Column}
 */
export function shareColumn(title, help, key, whole, margin, prefix = "") {
    return {
        title,
        help,
        className: "share",
        key,
        fill(row, cell) {
            cell.append(prefix + percentText(key(row), whole, margin(row)));
            if (margin(row) !== null) cell.style.setProperty("--part", `${(100 * key(row)) / whole}%`);
        },
    };
}

/**
 * @param {Recording} recording
 * @param {(row: Row) => number} key
 * @param {(row: Row) => Margin} margin
 * @returns {Column}
 */
export function countColumn(recording, key, margin) {
    return {
        title: recording.estimated ? "Estimate" : recording.simulated ? "Count" : "Samples",
        key,
        fill: (row, cell) => cell.append(margin(row) === null ? "" : countText(key(row))),
    };
}

/** @param {Model} model @returns {Column[]} */
function ratioColumns(model) {
    const { recording, eventId } = model;
    return recording.ratios
        .filter(({ numerator, denominator }) => numerator === eventId || denominator === eventId)
        .map(({ title, numerator, denominator, factor }) => {
            const slices = [numerator, denominator].map((event) => model.slice(0, event));
            const [above, below] = slices.map((slice) => slice.functionSelf);
            const hasNumbers = (/** @type {number} */ id) =>
                slices.every((slice) => slice.margin(slice.spreads.functionSelf.at(id)) !== null);
            const ratio = (/** @type {Row} */ { id }) =>
                below[id] && hasNumbers(id) ? (factor * above[id]) / below[id] : -1;
            return numberColumn(title, ratio, (value) => (value < 0 ? "" : value.toFixed(2)));
        });
}

/** @param {Model} model @returns {Sheet} */
export function profileSheet(model) {
    const { recording } = model;
    const slice = model.slice();
    const { functionSelf, functionTotal, functionSamples } = slice;
    const rows = recording.functions
        .map((known, id) => ({ side: 0, id, function: known }))
        .filter((row) => functionTotal[row.id] && row.function.image)
        .sort((a, b) => functionSelf[b.id] - functionSelf[a.id] || functionTotal[b.id] - functionTotal[a.id]);
    const selfMargin = (/** @type {Row} */ row) => slice.margin(slice.spreads.functionSelf.at(row.id));
    const columns = [
        shareColumn(
            "Self",
            "In the function itself",
            (row) => functionSelf[row.id],
            slice.weight,
            selfMargin,
        ),
    ];
    if (recording.simulated) {
        columns.push(countColumn(recording, (row) => functionSelf[row.id], selfMargin));
    } else {
        const interval = (/** @type {number} */ weight) =>
            slice
                .interval(weight)
                .map((end) => end.toFixed(2))
                .join("–");
        columns.push(
            {
                ...numberColumn("95% interval", (row) => functionSelf[row.id], interval),
                className: "interval",
            },
            numberColumn("Samples", (row) => functionSamples[row.id], countText),
        );
    }
    if (recording.hasStacks) {
        columns.push(
            shareColumn(
                "Total",
                "With what it calls; recursion counts once",
                (row) => functionTotal[row.id],
                slice.weight,
                (row) => slice.margin(slice.spreads.functionTotal.at(row.id)),
                slice.hasExactTotals ? "" : "≥",
            ),
        );
    }
    const listed = recording.hasStacks ? rows : rows.filter((row) => functionSelf[row.id]);
    return { rows: listed, columns: [...columns, ...ratioColumns(model), ...NAME_COLUMNS] };
}

/** @param {Change} change */
function certainty({ verdict }) {
    return { same: 0, unknown: 0, unsure: 1, more: 2, less: 2, new: 2, gone: 2 }[verdict];
}

/** @param {(row: Row) => Change} change @returns {Column} */
function intervalColumn(change) {
    return {
        title: "Interval",
        className: "interval",
        key: (row) => change(row).low ?? 0,
        fill: (row, cell) => cell.append(intervalText(change(row))),
    };
}

/**
 * @param {string} title
 * @param {RecordedEvent} event
 * @param {(row: Row) => number | null} cost
 * @returns {Column}
 */
function costColumn(title, event, cost) {
    return {
        title,
        key: (row) => cost(row) ?? -1,
        fill: (row, cell) => cell.append(costText(event, cost(row))),
    };
}

/** @param {Model} model @param {Comparison} comparison @returns {Sheet} */
export function comparisonSheet(model, comparison) {
    const { event, chosen } = model;
    const change = (/** @type {Row} */ row) => comparison.rows[model.rowOf(row.side, row.id)][chosen.event];
    const growth = (/** @type {Row} */ row) =>
        change(row).verdict === "unknown" ? 0 : (change(row).new ?? 0) - (change(row).old ?? 0);
    const growthWords = (/** @type {number} */ weight) =>
        weight ? `${weight > 0 ? "+" : "−"}${costText(event, Math.abs(weight))}` : "0";
    const rows = comparison.rows
        .flatMap((changes, index) => {
            const side = model.rowFunctions[chosen.side].has(index) ? chosen.side : 1 - chosen.side;
            const id = model.rowFunctions[side].get(index);
            const hasCost = changes[chosen.event].old || changes[chosen.event].new;
            return id !== undefined && hasCost && model.recordings[side].functions[id].image
                ? [{ side, id, function: model.recordings[side].functions[id] }]
                : [];
        })
        .sort((a, b) => Math.abs(growth(b)) - Math.abs(growth(a)));
    /** @type {Column[]} */
    const columns = [
        {
            title: "Verdict",
            help: "unsure: beyond sampling noise, but within what single runs commonly differ by",
            key: (row) => certainty(change(row)),
            fill: (row, cell) =>
                cell.append(
                    element(
                        "span",
                        change(row).verdict,
                        change(row).lacksSamples ? "too few" : change(row).verdict,
                    ),
                ),
        },
        costColumn("Old", event, (row) => change(row).old),
        costColumn("New", event, (row) => change(row).new),
        {
            title: "Change",
            key: growth,
            fill: (row, cell) =>
                cell.append(change(row).verdict === "unknown" ? "" : growthWords(growth(row))),
        },
        {
            title: "Relative",
            key: (row) => Math.min(growth(row) / (change(row).old ?? 1), Number.MAX_VALUE),
            fill: (row, cell) => cell.append(growthText(change(row))),
        },
    ];
    return { rows, columns: [...columns, intervalColumn(change), ...NAME_COLUMNS] };
}
