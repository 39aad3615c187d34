// The table of functions or lines: sorts, filters, and chooses the code that is shown.

import { comparisonSheet, profileSheet } from "./columns.js";
import { byId, element, makeSwitch } from "./dom.js";
import { lineSheet } from "./line_sheet.js";
import { FUNCTION_CHOICES, SUM_CHOICES } from "./model.js";
import { countText } from "./wording.js";
/** @import { Column, Row } from "./columns.js" */
/** @import { Model } from "./model.js" */

const ROWS_AT_A_TIME = 200;

export class HotTable {
    /** @param {Model} model */
    constructor(model) {
        this.model = model;
        this.table = /** @type {HTMLTableElement} */ (byId("functions"));
        this.body = this.table.tBodies[0];
        /** @type {Row[]} */
        this.rows = [];
        /** @type {Column[]} */
        this.columns = [];
        /** The page has elements for only some of the rows, from this one on. */
        this.first = 0;

        const showKind = makeSwitch("list-kind", (value) =>
            model.choose({ lines: value === 1, sort: "", ascending: false }),
        );
        /** @type {HTMLElement} */ (byId("list-kind").lastElementChild).hidden = Boolean(model.comparison);
        model.listen(["lines"], () => showKind(Number(model.chosen.lines)));
        model.listen([...SUM_CHOICES, "search", "lines", "sort", "ascending", "dark"], () => this.rebuild());
        model.listen([...FUNCTION_CHOICES, "line"], () => this.showChosen());
        byId("more-functions").addEventListener("click", () =>
            this.show(this.first, this.end + ROWS_AT_A_TIME),
        );
        byId("earlier-functions").addEventListener("click", () =>
            this.show(this.first - ROWS_AT_A_TIME, this.end),
        );
        this.body.addEventListener("click", (event) => {
            const line = /** @type {Element} */ (event.target).closest("tr");
            if (line) this.choose(this.first + line.sectionRowIndex);
        });
        this.body.addEventListener("keydown", (event) => this.press(event));
    }

    get end() {
        return this.first + this.body.rows.length;
    }

    get sorter() {
        return this.columns.find((column) => column.title === this.model.chosen.sort) ?? this.columns[0];
    }

    sheet() {
        const { model } = this;
        if (model.comparison) return comparisonSheet(model, model.comparison);
        return model.chosen.lines ? lineSheet(model) : profileSheet(model);
    }

    rebuild() {
        const { model } = this;
        const { rows, columns } = this.sheet();
        this.columns = columns;
        const { sorter } = this;
        const sign = model.chosen.ascending ? 1 : -1;
        this.rows = rows
            .filter((row) => model.matches(row.id, row.side))
            .map((row) => ({ row, key: sorter.key(row) }))
            .sort(
                (a, b) =>
                    sign *
                    (typeof a.key === "string" ? a.key.localeCompare(String(b.key)) : a.key - Number(b.key)),
            )
            .map(({ row }) => row);

        const count = `${model.isSearching ? `${countText(this.rows.length)} of ` : ""}${countText(rows.length)}`;
        const scope = model.chosen.lines && model.isNarrowed ? ", over the whole recording" : "";
        byId("function-count").textContent = `${count}${model.isSearching ? " match" : ""}${scope}`;
        this.table.tHead?.replaceChildren(
            element("tr", "", ...columns.map((column) => this.heading(column))),
        );
        this.show(0, ROWS_AT_A_TIME);
        byId("list").scrollTop = 0;
        this.showChosen();
    }

    /**
     * Numbers sort from the largest at first, and names from A.
     * @param {Column} column
     */
    heading(column) {
        const { model } = this;
        const button = element("button", "", column.title);
        const cell = element("th", column.className ?? "", button);
        const isSorter = column === this.sorter;
        if (isSorter) cell.ariaSort = model.chosen.ascending ? "ascending" : "descending";
        button.title = column.help ?? "";
        button.addEventListener("click", () => {
            const index = cell.cellIndex;
            const isText = this.rows.length > 0 && typeof column.key(this.rows[0]) === "string";
            model.choose({ sort: column.title, ascending: isSorter ? !model.chosen.ascending : isText });
            this.table.querySelectorAll("button")[index].focus({ preventScroll: true });
        });
        return cell;
    }

    /** @param {number} from @param {number} to */
    show(from, to) {
        this.first = Math.max(0, from);
        this.body.replaceChildren();
        for (const row of this.rows.slice(this.first, to)) {
            const line = this.body.insertRow();
            for (const column of this.columns)
                column.fill(row, line.appendChild(element("td", column.className ?? "")));
        }
        byId("earlier-functions").hidden = this.first === 0;
        byId("earlier-functions").textContent = `Show earlier rows: ${countText(this.first)} above`;
        byId("more-functions").hidden = this.end === this.rows.length;
        byId("more-functions").textContent = `Show more: ${countText(this.rows.length - this.end)} left`;
        this.markChosen();
    }

    chosenIndex() {
        const { chosen, function: open } = this.model;
        const isChosen = (/** @type {Row} */ { side, id, line }) =>
            side === chosen.side && id === open && (!line || String(line) === String(chosen.line));
        return this.rows.findIndex(isChosen);
    }

    /** The chosen row, or else the first, is the table's one stop for the Tab key. */
    markChosen() {
        const chosenLine = this.body.rows[this.chosenIndex() - this.first];
        for (const line of [...this.body.rows]) {
            line.ariaSelected = String(line === chosenLine);
            line.tabIndex = line === (chosenLine ?? this.body.rows[0]) ? 0 : -1;
        }
    }

    /** Scrolls the table, and never the page, to a row that the reader has chosen. */
    showChosen() {
        const index = this.model.chosen.function === null ? -1 : this.chosenIndex();
        if (index >= 0 && (index < this.first || index >= this.end))
            this.show(index - ROWS_AT_A_TIME / 2, index + ROWS_AT_A_TIME / 2);
        this.markChosen();
        if (index < 0) return;
        const list = byId("list");
        const row = this.body.rows[index - this.first].getBoundingClientRect();
        const top = row.top - list.getBoundingClientRect().top;
        if (top < row.height || top + row.height > list.clientHeight)
            list.scrollTop += top - list.clientHeight / 2;
    }

    /** @param {number} index */
    choose(index) {
        const row = this.rows[index];
        if (!row) return;
        const zoom = row.side === this.model.chosen.side ? this.model.chosen.zoom : [];
        this.model.choose({ side: row.side, function: row.id, line: row.line ?? [], zoom });
        this.body.rows[this.chosenIndex() - this.first]?.focus({ preventScroll: true });
    }

    /** @param {KeyboardEvent} event */
    press(event) {
        const stride = { ArrowUp: -1, ArrowDown: 1, Enter: 0, " ": 0 }[event.key];
        if (stride === undefined) return;
        event.preventDefault();
        this.choose(this.first + /** @type {HTMLTableRowElement} */ (event.target).sectionRowIndex + stride);
    }
}
