// A table of code with heat in its margin, in which long stretches without samples are folded away.

import { element } from "./dom.js";
import { counted, countText, percentText } from "./wording.js";
/** @import { Model } from "./model.js" */

/**
 * @typedef {object} CodeLine
 * @property {string} place A line's number or an address.
 * @property {string} text
 * @property {string} [keyword] What comes before the text, and stands out.
 * @property {string} [className]
 * @property {Count} [count]
 * @property {number[]} [line] The file and the number of the source line that it is, or comes from.
 * @property {boolean} [pinned] Never folded.
 */

/** @typedef {{ event: number, whole: number, peak: number, showsTotal: boolean }} Scale */

const UNFOLDED_CONTEXT = 5;
const SHORTEST_FOLD = 6;
const SHORT_LISTING = 60;

/**
 * How hot a line looks: what it calls counts too, but for less.
 * @param {Count} count
 * @param {number} event
 */
function heatOf(count, event) {
    return 0.6 * count.self[event] + 0.4 * count.total[event];
}

/** @param {Count[]} counts @param {Model} model @returns {Scale} */
export function scaleOf(counts, model) {
    const event = model.eventId;
    return {
        event,
        whole: model.event.weight,
        peak: counts.reduce((peak, count) => Math.max(peak, heatOf(count, event)), 0),
        showsTotal: counts.some((count) => count.total[event] !== count.self[event]),
    };
}

/**
 * A share, and the samples that it rests on.
 * @param {number} weight
 * @param {number} samples
 * @param {number} whole
 * @param {Margin} margin
 */
function amountCells(weight, samples, whole, margin) {
    return [
        element("td", "count", weight || margin === null ? percentText(weight, whole, margin) : ""),
        element("td", "samples", weight && margin !== null ? countText(samples) : ""),
    ];
}

/** @param {CodeLine} line @param {Scale} scale */
function codeRow({ place, text, keyword, className = "", count, line }, { event, whole, peak, showsTotal }) {
    const row = element(
        "tr",
        className,
        ...amountCells(
            count?.self[event] ?? 0,
            count?.selfSamples[event] ?? 0,
            whole,
            count?.selfMargins?.[event],
        ),
        ...(showsTotal
            ? amountCells(
                  count?.total[event] ?? 0,
                  count?.totalSamples[event] ?? 0,
                  whole,
                  count?.totalMargins?.[event],
              )
            : []),
        element("td", "place", place),
        element("td", "text", keyword ? element("b", "", keyword) : "", text),
    );
    if (line && line[0] >= 0 && line[1]) row.dataset.line = line.join(".");
    const heat = count ? heatOf(count, event) : 0;
    if (heat) row.style.setProperty("--part", (0.1 + (0.9 * heat) / peak).toFixed(3));
    row.classList.toggle("counted", heat > 0);
    row.classList.toggle("hottest", heat > 0 && heat === peak);
    return row;
}

/** @param {CodeLine[]} lines @param {Scale} scale */
function codeRows(lines, scale) {
    const rows = document.createDocumentFragment();
    for (const line of lines) rows.append(codeRow(line, scale));
    return rows;
}

/** @param {CodeLine[]} lines @param {Scale} scale */
function foldRow(lines, scale) {
    const button = element("button", "unfold", `Show ${counted(lines.length, "line")} without samples`);
    const cell = element("td", "", button);
    const row = element("tr", "", cell);
    cell.colSpan = 6;
    row.dataset.holds = [...new Set(lines.map(({ line }) => line?.join(".")))].join(" ");
    row.addEventListener("unfold", () => row.replaceWith(codeRows(lines, scale)));
    button.addEventListener("click", () => {
        /** @type {HTMLElement | null} */ (row.closest("[tabindex]"))?.focus({ preventScroll: true });
        row.dispatchEvent(new Event("unfold"));
    });
    return row;
}

/** @param {CodeLine[]} lines @param {Scale} scale @param {string} placeTitle @param {string} textTitle */
export function listingTable(lines, scale, placeTitle, textTitle) {
    const near = new Uint8Array(lines.length).fill(Number(lines.length <= SHORT_LISTING));
    lines.forEach(({ count, pinned }, index) => {
        if (count?.total[scale.event] || pinned) {
            near.fill(1, Math.max(0, index - UNFOLDED_CONTEXT), index + UNFOLDED_CONTEXT + 1);
        }
    });
    const body = element("tbody", "");
    for (let start = 0, end = 0; start < lines.length; start = end) {
        while (near[end] === near[start]) end++;
        const stretch = lines.slice(start, end);
        body.append(
            near[start] || stretch.length < SHORTEST_FOLD
                ? codeRows(stretch, scale)
                : foldRow(stretch, scale),
        );
    }
    const titles = (scale.showsTotal ? ["Self", "Total"] : ["Self"]).map((title) => element("th", "", title));
    for (const title of titles) title.colSpan = 2;
    const head = element(
        "tr",
        "",
        ...titles,
        element("th", "", placeTitle),
        element("th", "text", textTitle),
    );
    return element("table", "", element("thead", "", head), body);
}
