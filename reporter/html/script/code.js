// Shows the open function's source, its instructions, or both side by side with each line linked to its
// instructions.

import { assemblyPane, remark, sourcePane } from "./code_views.js";
import { byId, clippedName, makeSwitch } from "./dom.js";
import { FUNCTION_CHOICES, SUM_CHOICES } from "./model.js";
/** @import { Model } from "./model.js" */

const SHOWS_SOURCE = 0;
const SHOWS_ASSEMBLY = 1;
const SHOWS_BOTH = 2;

/**
 * Scrolls the pane, and never the page, unless the row is in sight.
 * @param {HTMLElement} pane
 * @param {Element | null} row
 */
function bringIntoSight(pane, row) {
    if (!row) return;
    const { top, height } = row.getBoundingClientRect();
    const offset = top - pane.getBoundingClientRect().top;
    if (offset < height || offset + 2 * height > pane.clientHeight)
        pane.scrollTop += offset - pane.clientHeight / 3;
}

export class CodeView {
    /** @param {Model} model */
    constructor(model) {
        this.model = model;
        this.panes = [byId("source"), byId("assembly")];
        /** The pane that the reader has just clicked in, which must not move. @type {HTMLElement | null} */
        this.clicked = null;
        this.showKind = makeSwitch("code-kind", (listing) => model.choose({ listing }));
        model.listen([...FUNCTION_CHOICES, "listing"], () => this.rebuild());
        model.listen([...SUM_CHOICES, "function"], () => this.showTitle());
        model.listen(["line"], () => this.showLine());
        byId("focus").addEventListener("click", () =>
            model.choose({
                focus: model.chosen.focus === model.function ? null : model.function,
                function: model.function,
            }),
        );
        for (const pane of this.panes) {
            pane.addEventListener("click", (event) => {
                this.clicked = pane;
                this.chooseRow(/** @type {Element} */ (event.target).closest("tr"));
                this.clicked = null;
            });
            pane.addEventListener("keydown", (event) => this.press(pane, event));
        }
    }

    /** Until the reader chooses, a function without source shows its instructions. */
    get kind() {
        const { recording, chosen, function: id } = this.model;
        const hasText = (/** @type {LineGroup} */ { file }) => file >= 0 && !recording.files[file].missing;
        const hasSource = recording.lineGroups.some((group) => group.function === id && hasText(group));
        const listing = recording.listings.find((candidate) => candidate.function === id);
        const hasCode = listing?.instructions.some(([, text]) => text) ?? false;
        return chosen.listing ?? (hasCode && !hasSource ? SHOWS_ASSEMBLY : SHOWS_SOURCE);
    }

    showTitle() {
        const { recording, chosen, comparison, isNarrowed, function: id } = this.model;
        byId("code-title").replaceChildren(id === null ? "Code" : clippedName(recording.functions[id]));
        byId("code-scope").textContent = isNarrowed ? "over the whole recording" : "";
        byId("focus").classList.toggle(
            "unneeded",
            id === null || Boolean(comparison) || !recording.hasStacks,
        );
        byId("focus").ariaPressed = String(id !== null && chosen.focus === id);
    }

    rebuild() {
        const { model, kind } = this;
        const id = model.function;
        const none = { remarks: [], tables: [] };
        const views = [
            id === null || kind === SHOWS_ASSEMBLY ? none : sourcePane(model, id),
            id === null || kind === SHOWS_SOURCE ? none : assemblyPane(model, id, kind === SHOWS_ASSEMBLY),
        ];
        this.showKind(kind);
        byId("pair").classList.toggle("wide-code", kind === SHOWS_BOTH);
        byId("code-notes").replaceChildren(
            ...(id === null ? [remark("There are no samples.")] : views.flatMap((view) => view.remarks)),
        );
        this.panes.forEach((pane, index) => {
            pane.hidden = kind !== SHOWS_BOTH && kind !== index;
            pane.replaceChildren(...views[index].tables);
        });
        for (const pane of this.panes) {
            pane.scrollTo(0, 0);
            bringIntoSight(pane, pane.querySelector(".hottest"));
        }
        this.showLine();
    }

    showLine() {
        const key = this.model.chosen.line.join(".");
        for (const pane of this.panes) {
            for (const row of pane.querySelectorAll(".linked")) row.classList.remove("linked");
            if (!key) continue;
            for (const fold of pane.querySelectorAll(`[data-holds~="${key}"]`))
                fold.dispatchEvent(new Event("unfold"));
            const rows = [...pane.querySelectorAll(`[data-line="${key}"]`)];
            for (const row of rows) row.classList.add("linked");
            if (pane !== this.clicked)
                bringIntoSight(pane, rows.find((row) => row.matches(".counted")) ?? rows[0]);
        }
    }

    /** @param {HTMLElement | null | undefined} row */
    chooseRow(row) {
        const line = row?.dataset.line?.split(".").map(Number);
        if (line) this.model.choose({ line, function: this.model.function });
    }

    /** @param {HTMLElement} pane @param {KeyboardEvent} event */
    press(pane, event) {
        const stride = { ArrowUp: -1, ArrowDown: 1 }[event.key];
        /** @type {HTMLElement[]} */
        const rows = [...pane.querySelectorAll("tr")].filter((row) => row.matches(".counted[data-line]"));
        const lines = [...new Set(rows.map((row) => row.dataset.line))];
        if (!stride || lines.length === 0) return;
        event.preventDefault();
        const next = lines[Math.max(0, lines.indexOf(this.model.chosen.line.join(".")) + stride)];
        this.chooseRow(rows.find((row) => row.dataset.line === next));
    }
}
