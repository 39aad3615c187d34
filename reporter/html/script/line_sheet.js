// The rows and columns of the table of the hottest lines.

import { countColumn, shareColumn } from "./columns.js";
import { clippedName } from "./dom.js";
import { baseName } from "./wording.js";
/** @import { Column, Row, Sheet } from "./columns.js" */
/** @import { Model } from "./model.js" */

/** @param {Model} model @returns {OwnLine[]} */
function chargedLines({ recording, chosen }) {
    if (chosen.own) return recording.ownLines;
    return recording.lineGroups.flatMap(({ function: id, file, counts }) =>
        counts.map((count) => ({ ...count, function: id, file })),
    );
}

/** @param {Model} model @returns {Sheet} */
export function lineSheet(model) {
    const { recording, eventId, event } = model;
    /** @type {Map<Row, OwnLine>} */
    const lines = new Map();
    for (const line of chargedLines(model)) {
        const row = { side: 0, id: line.function, function: recording.functions[line.function] };
        if (line.at && line.self[eventId]) lines.set({ ...row, line: [line.file, line.at] }, line);
    }
    const lineOf = (/** @type {Row} */ row) => /** @type {OwnLine} */ (lines.get(row));
    const place = (/** @type {Row} */ row) =>
        `${baseName(recording.files[lineOf(row).file].path)}:${lineOf(row).at}`;
    const text = (/** @type {Row} */ row) =>
        recording.files[lineOf(row).file].lines[lineOf(row).at]?.trim() ?? "";
    const margin = (/** @type {Row} */ row) => lineOf(row).selfMargins?.[eventId];
    /** @type {Column[]} */
    const columns = [
        shareColumn("Self", "In the line itself", (row) => lineOf(row).self[eventId], event.weight, margin),
        countColumn(recording, (row) => lineOf(row).selfSamples[eventId], margin),
        {
            title: "Line",
            className: "image",
            key: place,
            fill: (row, cell) => cell.append((cell.title = place(row))),
        },
        {
            title: "Source",
            className: "name",
            key: text,
            fill: (row, cell) => cell.append((cell.title = text(row))),
        },
        {
            title: "Function",
            className: "image",
            key: (row) => row.function.name,
            fill: (row, cell) => cell.append(clippedName(row.function)),
        },
    ];
    return { rows: [...lines.keys()], columns };
}
