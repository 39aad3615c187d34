// A function's source and its instructions, each as tables and the remarks that go with them.

import { element } from "./dom.js";
import { listingTable, scaleOf } from "./listing.js";
import { baseName } from "./wording.js";
/** @import { CodeLine } from "./listing.js" */
/** @import { Model } from "./model.js" */

/** @typedef {{ remarks: HTMLElement[], tables: HTMLElement[] }} Pane */

const IS_FOREIGN = 1;
const FOLLOWS_GAP = 2;
const LINES_AROUND = 3;

/** @param {string} text */
export function remark(text, className = "") {
    return element("p", className, text);
}

/**
 * Debug information does not say where a function ends, but a brace in the first column usually does.
 * @param {Record<number, string | undefined>} texts
 * @param {number} lastCounted
 */
function likelyEnd(texts, lastCounted) {
    for (let number = lastCounted; texts[number] !== undefined; number++) {
        if (texts[number]?.startsWith("}")) return number;
    }
    return lastCounted + LINES_AROUND;
}

/**
 * The page holds only the text near lines with samples.
 * @param {Recording} recording
 * @param {LineGroup} group
 */
function sourceLines(recording, { file, declared, counts }) {
    const texts = recording.files[file]?.lines ?? {};
    const byNumber = new Map(counts.map((count) => [count.at, count]));
    const marked = [...byNumber.keys(), declared].filter(Boolean).sort((a, b) => a - b);
    const first = marked[0] - (marked[0] === declared ? 1 : LINES_AROUND);
    const last = likelyEnd(texts, marked[marked.length - 1]);
    const held = Object.keys(texts)
        .map(Number)
        .filter((number) => number >= first && number <= last);
    /** @type {CodeLine[]} */
    const lines = [];
    let previous = 0;
    for (const number of [...new Set([...byNumber.keys(), ...held])].sort((a, b) => a - b)) {
        const count = byNumber.get(number);
        if (previous && number > previous + 1 && held.length) lines.push({ place: "⋮", text: "" });
        lines.push(
            number
                ? {
                      place: String(number),
                      text: texts[number] ?? "",
                      count,
                      pinned: number === declared,
                      line: [file, number],
                  }
                : { place: "", text: "code without a line", className: "aside", count },
        );
        previous = number;
    }
    return lines;
}

/** @param {Recording["files"][number] | undefined} file */
function fileWarnings(file) {
    if (file?.missing) return [remark(file.missing, "warning")];
    return file?.edited
        ? [remark(`${file.path} is newer than the binary, so lines may be off.`, "warning")]
        : [];
}

/** @param {Model} model @param {number} id @returns {Pane} */
export function sourcePane(model, id) {
    const { recording } = model;
    const groups = recording.lineGroups.filter((group) => group.function === id);
    if (!groups.some((group) => group.file >= 0)) {
        const { image, kind } = recording.functions[id];
        const canBeBuilt = kind === "program" || kind === "library";
        const remedy = canBeBuilt ? ` Build ${image} with -g, or install its debug symbols.` : "";
        const text =
            kind === "wait"
                ? "This is a wait, and no code. Its callers in the flame graph show the lines that waited."
                : `There is no line information for this code.${remedy}`;
        return { remarks: [remark(text)], tables: [] };
    }
    const scale = scaleOf(
        groups.flatMap((group) => group.counts),
        model,
    );
    const tables = groups.map((group) => {
        const path = recording.files[group.file]?.path ?? "";
        const table = listingTable(sourceLines(recording, group), scale, "Line", baseName(path));
        /** @type {HTMLElement} */ (table.querySelector("th.text")).title = path;
        return table;
    });
    return { remarks: groups.flatMap((group) => fileWarnings(recording.files[group.file])), tables };
}

/**
 * @param {Recording} recording
 * @param {Listing} listing
 * @param {boolean} namesLines Whether each run of instructions from one source line has that line above it.
 */
function assemblyLines(recording, listing, namesLines) {
    const counts = new Map(listing.counts.map((count) => [count.at, count]));
    /** @type {CodeLine[]} */
    const lines = [];
    let previous = "";
    listing.instructions.forEach(([address, text, fileId, line, flags = 0, host], index) => {
        if (flags & FOLLOWS_GAP)
            lines.push({ place: "⋮", text: host ? `in ${host}` : "", className: "aside" });
        const file = recording.files[fileId];
        const origin =
            file && line ? `${baseName(file.path)}:${line}  ${file.lines[line]?.trim() ?? ""}` : "";
        if (namesLines && origin && origin !== previous)
            lines.push({ place: "", text: origin, className: "aside", line: [fileId, line] });
        previous = origin;
        const keyword = text?.split(" ", 1)[0] ?? "";
        const className = flags & IS_FOREIGN ? "foreign" : "";
        lines.push({
            place: address,
            keyword,
            text: text?.slice(keyword.length) ?? "",
            className,
            count: counts.get(index),
            line: [fileId, line],
        });
    });
    return lines;
}

/**
 * @param {Model} model
 * @param {number} id
 * @param {boolean} isAlone Without the source beside it.
 * @returns {Pane}
 */
export function assemblyPane(model, id, isAlone) {
    const { recording, event } = model;
    const listing = recording.listings.find((candidate) => candidate.function === id);
    if (!listing) {
        const text =
            "To stay small, this page has the assembly of hotter functions only. pannotate --assembly has all.";
        return { remarks: [remark(text)], tables: [] };
    }
    const problems = listing.problem
        ? new Set([listing.problem, recording.assemblyProblem ?? listing.problem])
        : [];
    const remarks = [...problems].map((problem) => remark(problem, "warning"));
    if (event.skids)
        remarks.push(remark(`${event.name} is not precise: its counts land a few instructions late.`));
    const lines = assemblyLines(recording, listing, isAlone);
    const { image } = recording.functions[id];
    return { remarks, tables: [listingTable(lines, scaleOf(listing.counts, model), "Address", image)] };
}
