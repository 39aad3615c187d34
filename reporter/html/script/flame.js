// The flame graph: lays out the frames that are wide enough, draws the rows in view, and zooms.

import { byId, clamp, clippedName, element, freshCanvas, makeSwitch, showTooltip, swatch } from "./dom.js";
import { ChangeStyle, PlainStyle } from "./flame_style.js";
import { Frame } from "./frames.js";
import { FUNCTION_CHOICES, SUM_CHOICES } from "./model.js";
import { themed } from "./palette.js";
import { fittedName, percentText } from "./wording.js";
/** @import { Model } from "./model.js" */

/** @typedef {{ frame: Frame, x: number, width: number }} Placed */

const ROW_HEIGHT = 18;
const ROWS_IN_VIEW = { least: 3, most: 20 };
const CALLERS_IN_VIEW = 3;
const LEAST_WIDTH = 0.6;
const LABEL_INSET = 4;
const LONGEST_FULL_NAME = 400;

export class Flame {
    /** @param {Model} model */
    constructor(model) {
        this.model = model;
        this.window = byId("flame");
        this.root = this.zoomed = this.cursor = new Frame(model.wholeSlice(), model.chosen.inverted, null, 0);
        /** @type {PlainStyle | ChangeStyle} */
        this.style = new PlainStyle(model);
        /** @type {Placed[][]} */
        this.rows = [];
        /** @type {Frame | undefined} */
        this.hovered = undefined;

        const showDirection = makeSwitch("direction", (value) =>
            model.choose({ inverted: value === 1, zoom: [] }),
        );
        model.listen(["inverted"], () => showDirection(Number(model.chosen.inverted)));
        // Without a height the canvas would be as tall as the graph, which Firefox refuses for deep stacks.
        this.window.style.height = `${ROWS_IN_VIEW.most * ROW_HEIGHT}px`;
        this.layOut();
        this.window.style.height = `${clamp(this.rows.length, ROWS_IN_VIEW.least, ROWS_IN_VIEW.most) * ROW_HEIGHT}px`;
        model.listen([...SUM_CHOICES, "inverted"], () => this.rebuild());
        model.listen(["zoom"], () => this.followZoom());
        model.listen([...SUM_CHOICES, "search", "dark"], () => this.showKey());
        model.listen([...FUNCTION_CHOICES, "search", "dark"], () => this.draw());
        this.skipTrunk();
        this.listenToReader();
    }

    listenToReader() {
        const canvas = byId("flame-canvas");
        new ResizeObserver(() => this.layOut()).observe(this.window);
        for (const type of ["scroll", "focus", "blur"]) this.window.addEventListener(type, () => this.draw());
        this.window.addEventListener(
            "focus",
            () => this.window.matches(":focus-visible") && this.describeCursor(),
        );
        this.window.addEventListener("blur", () => showTooltip({ clientX: 0, clientY: 0 }, []));
        byId("unfocus").addEventListener("click", () => this.model.choose({ focus: null }));
        this.window.addEventListener("keydown", (event) => this.press(event));
        canvas.addEventListener("mousemove", (event) => this.hover(event, this.frameAt(event)));
        canvas.addEventListener("mouseleave", (event) => this.hover(event, undefined));
        canvas.addEventListener("click", (event) => {
            const frame = this.frameAt(event);
            if (frame) this.zoom(frame);
        });
        byId("unzoom").addEventListener("click", () => {
            this.model.choose({ zoom: [] });
            this.window.focus({ preventScroll: true });
        });
    }

    rebuild() {
        const { model } = this;
        const before = this.root;
        this.root = this.cursor = new Frame(model.slice(), model.chosen.inverted, null, 0);
        this.style = model.comparison
            ? new ChangeStyle(model, model.comparison, this.root)
            : new PlainStyle(model);
        this.followZoom();
        if (before.slice.tree !== this.root.slice.tree || before.inverted !== this.root.inverted)
            this.skipTrunk();
    }

    /**
     * Zooms as far along the chosen stack as the selection has it. Zooming out leaves the cursor where it
     * is.
     */
    followZoom() {
        this.zoomed = this.root;
        for (const id of this.model.chosen.zoom) {
            const next = this.zoomed.children.find((child) => child.function === id);
            if (!next) break;
            this.zoomed = next;
        }
        if (!this.cursor.path().includes(this.zoomed)) this.cursor = this.zoomed;
        this.layOut();
    }

    /**
     * Where the graph is taller than its window, scrolls to the zoomed frame, or to where most stacks end.
     */
    skipTrunk() {
        const inView = Math.floor(this.window.clientHeight / ROW_HEIGHT);
        const widths = this.rows.map((row) => row.reduce((sum, { frame }) => sum + frame.weight, 0));
        const ending = widths.map((width, top) => width - (widths[top + inView] ?? 0));
        const most = ending.reduce((best, weight) => Math.max(best, weight), 0);
        const busiest = this.root.inverted ? 0 : ending.findIndex((weight) => weight >= 0.8 * most);
        const top = this.zoomed === this.root ? busiest : this.zoomed.depth - CALLERS_IN_VIEW;
        this.window.scrollTop = top * ROW_HEIGHT;
    }

    layOut() {
        const width = this.window.clientWidth;
        const scale = width / this.zoomed.weight;
        this.rows = this.root.weight ? this.zoomed.path().map((frame) => [{ frame, x: 0, width }]) : [];
        for (let row = this.rows.at(-1) ?? []; row.length;) {
            const next = [];
            for (const parent of row) {
                let { x } = parent;
                for (const frame of parent.frame.children) {
                    if (frame.weight * scale < LEAST_WIDTH) break;
                    next.push({ frame, x, width: frame.weight * scale });
                    x += frame.weight * scale;
                }
            }
            if (next.length) this.rows.push(next);
            row = next;
        }
        // A graph that has become shorter must not slide away from under the pointer.
        const { scrollTop, clientHeight } = this.window;
        const least = scrollTop && this.zoomed !== this.root ? scrollTop + clientHeight : 0;
        byId("flame-extent").style.height = `${Math.max(this.rows.length * ROW_HEIGHT, least)}px`;
        byId("unzoom").classList.toggle("unneeded", this.zoomed === this.root);
        this.draw();
    }

    draw() {
        const { clientWidth, clientHeight, scrollTop } = this.window;
        const context = freshCanvas(byId("flame-canvas"), clientWidth, clientHeight);
        context.font = `11px ${themed("mono")}`;
        const characterWidth = context.measureText("m").width;
        const first = Math.floor(scrollTop / ROW_HEIGHT);
        const last = Math.min(this.rows.length, Math.ceil((scrollTop + clientHeight) / ROW_HEIGHT));
        byId("flame-rows").textContent =
            last - first < this.rows.length ? `Rows ${first + 1} to ${last} of ${this.rows.length}` : "";
        for (const row of this.rows.slice(first, last)) {
            for (const placed of row) {
                this.drawFrame(context, placed, placed.frame.depth * ROW_HEIGHT - scrollTop, characterWidth);
            }
        }
    }

    /**
     * @param {CanvasRenderingContext2D} context
     * @param {Placed} placed
     * @param {number} y
     * @param {number} characterWidth
     */
    drawFrame(context, { frame, x, width }, y, characterWidth) {
        const { recording, isSearching } = this.model;
        const { name } = recording.functions[frame.function];
        const searched = frame.parent && this.model.matches(frame.function) ? "match" : "same";
        context.globalAlpha = frame.depth < this.zoomed.depth ? 0.55 : 1;
        context.fillStyle = isSearching ? themed(searched) : this.style.colour(frame);
        context.beginPath();
        context.roundRect(x, y, width > 2 ? width - 1 : width, ROW_HEIGHT - 1, width > 6 ? 2 : 0);
        context.fill();

        const hasCursor = frame === this.cursor && this.window.matches(":focus-visible");
        if (hasCursor || frame === this.hovered || (frame.function === this.model.function && width > 4)) {
            context.strokeStyle = themed(hasCursor ? "focus" : "ink");
            context.lineWidth = hasCursor ? 3 : 1;
            context.strokeRect(x + 0.5, y + 0.5, Math.max(0, width - 2), ROW_HEIGHT - 2);
        }
        const room = Math.floor((width - 2 * LABEL_INSET) / characterWidth);
        if (room < 3) return;
        context.font = `${frame.inlined ? "italic " : ""}11px ${themed("mono")}`;
        context.fillStyle = themed("ink");
        context.fillText(fittedName(name, room), x + LABEL_INSET, y + ROW_HEIGHT / 2, width - LABEL_INSET);
    }

    showKey() {
        const { model } = this;
        const slice = model.slice();
        let hint =
            model.recording.hasStacks || model.recording.simulated
                ? ""
                : "No call stacks: prec -g records them";
        if (model.isSearching) {
            const marks = slice.tree.beneath((id) => model.matches(id));
            const weight = slice.ended.reduce((sum, self, node) => sum + self * marks[node], 0);
            hint = `Matched: ${percentText(weight, slice.weight)}`;
        }
        byId("flame-hint").textContent = slice.weight
            ? hint
            : model.event.lacksNumber
              ? "No number for this event"
              : "No samples here";
        const { focus } = model.chosen;
        byId("unfocus").hidden = focus === null;
        if (focus !== null) {
            const share = `: ${percentText(slice.weight, model.event.weight)} of all ✕`;
            byId("unfocus").replaceChildren(
                "Focus on ",
                clippedName(slice.recording.functions[focus]),
                share,
            );
        }
        byId("legend").replaceChildren(
            ...this.style.legend().map(([label, colour]) => element("span", "", swatch(colour), label)),
        );
    }

    /** @param {MouseEvent} event */
    frameAt({ offsetX, offsetY }) {
        const row = this.rows[Math.floor((offsetY + this.window.scrollTop) / ROW_HEIGHT)];
        return row?.find(({ x, width }) => offsetX >= x && offsetX < x + width)?.frame;
    }

    /** @param {Frame} frame */
    describe(frame) {
        const { name, fullName, image } = this.model.recording.functions[frame.function];
        const place = image ? [frame.inlined ? `Inlined, in ${image}` : `In ${image}`] : [];
        return [
            name,
            ...this.style.describe(frame),
            ...place,
            ...(fullName ? [fittedName(fullName, LONGEST_FULL_NAME)] : []),
        ];
    }

    /** @param {MouseEvent} event @param {Frame | undefined} frame */
    hover(event, frame) {
        showTooltip(event, frame ? this.describe(frame) : []);
        if (frame === this.hovered) return;
        this.hovered = frame;
        this.draw();
    }

    /**
     * The frame keeps its row, so that it stays under the pointer.
     * @param {Frame} frame
     */
    zoom(frame) {
        const { model } = this;
        const zoom = frame
            .path()
            .slice(1)
            .map((step) => step.function);
        this.cursor = frame;
        model.choose(
            model.recording.functions[frame.function].image
                ? { zoom, function: frame.function, line: [] }
                : { zoom },
        );
    }

    /** @param {string} key @returns {Frame | undefined} */
    neighbour(key) {
        const { depth, parent } = this.cursor;
        if (key === "ArrowUp") return parent ?? undefined;
        if (key === "ArrowDown")
            return this.rows[depth + 1]?.find(({ frame }) => frame.parent === this.cursor)?.frame;
        const row = this.rows[depth] ?? [];
        return row[row.findIndex(({ frame }) => frame === this.cursor) + (key === "ArrowLeft" ? -1 : 1)]
            ?.frame;
    }

    /** @param {KeyboardEvent} event */
    press(event) {
        if (event.key === "Enter") this.zoom(this.cursor);
        else if (event.key === "Escape") this.model.choose({ zoom: [] });
        else if (event.key.startsWith("Arrow") && !event.altKey)
            this.cursor = this.neighbour(event.key) ?? this.cursor;
        else return;
        event.preventDefault();
        const top = this.cursor.depth * ROW_HEIGHT;
        this.window.scrollTop = clamp(
            this.window.scrollTop,
            top + ROW_HEIGHT - this.window.clientHeight,
            top,
        );
        this.describeCursor();
        this.draw();
    }

    /** Gives the keyboard what hovering gives the mouse. */
    describeCursor() {
        const { cursor } = this;
        const { left, top } = this.window.getBoundingClientRect();
        const x = this.rows[cursor.depth]?.find(({ frame }) => frame === cursor)?.x ?? 0;
        const y = Math.max(0, cursor.depth * ROW_HEIGHT - this.window.scrollTop);
        showTooltip({ clientX: left + x, clientY: top + y + ROW_HEIGHT / 3 }, this.describe(cursor));
        byId("flame-spoken").textContent = this.describe(cursor).join(". ");
    }
}
