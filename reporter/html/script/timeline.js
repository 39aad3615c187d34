// A lane of activity for each thread. Dragging selects a range of time, and lanes' names select threads.

import { byId, clamp, clippedName, element, freshCanvas, makeToolbar, showTooltip, swatch } from "./dom.js";
import { barsOf, lanesOf, nodeStates, STATES, sumOf } from "./lanes.js";
import { FUNCTION_CHOICES } from "./model.js";
import { themed } from "./palette.js";
import { counted, momentText, percentText } from "./wording.js";
/** @import { Lane } from "./lanes.js" */
/** @import { Model } from "./model.js" */

const AXIS_HEIGHT = 18;
const TICK_SPACING = 90;
/** Narrower bars would show the beat between the sampling rate and the time step. */
const SAMPLES_PER_BAR = 12;

export class Timeline {
    /** @param {Model} model */
    constructor(model) {
        this.model = model;
        this.area = byId("lane-area");
        this.steps = model.recording.stepCount;
        /** @type {Lane[]} */
        this.lanes = [];
        this.laneHeight = 0;
        /** Where a drag started, in pixels. @type {number | null} */
        this.anchor = null;

        model.listen(["event", "process"], () => this.makeLanes());
        model.listen([...FUNCTION_CHOICES, "threads", "process", "state", "dark"], () => this.draw());
        model.listen(["range"], () => this.showRange(model.chosen.range));
        new ResizeObserver(() => this.draw()).observe(this.area);
        this.area.addEventListener("pointerdown", (event) => {
            if (event.button !== 0) return;
            this.anchor = event.clientX;
            this.area.setPointerCapture(event.pointerId);
        });
        this.area.addEventListener("pointermove", (event) => this.drag(event, false));
        this.area.addEventListener("pointerup", (event) => this.drag(event, true));
        this.area.addEventListener("pointercancel", () => {
            this.anchor = null;
            this.showRange(model.chosen.range);
        });
        this.area.addEventListener("keydown", (event) => this.press(event));
    }

    makeLanes() {
        this.lanes = lanesOf(this.model);
        this.laneHeight = this.lanes.length > 2 ? 22 : 34;
        const names = byId("lane-names");
        names.style.setProperty("--lane-height", `${this.laneHeight}px`);
        names.style.setProperty("--axis-height", `${AXIS_HEIGHT}px`);
        names.replaceChildren(...this.lanes.map((lane) => this.laneName(lane)));
        makeToolbar(names);
    }

    /** @param {Lane} lane */
    laneName({ track, series, weight }) {
        const { model } = this;
        if (track === null) return element("div", "hint", counted(series.length, "other thread"));
        const { name, process, pid, tid } = model.recording.tracks[track];
        const button = element(
            "button",
            "",
            element("span", "clipped", name),
            element("span", "hint", String(tid)),
        );
        const figures = [
            name,
            `Thread ${tid} of ${process} (${pid}): ${percentText(weight, model.event.weight)}`,
        ];
        for (const type of ["mouseenter", "focus", "mouseleave", "blur"]) {
            button.addEventListener(type, () => {
                const { right, top } = button.getBoundingClientRect();
                showTooltip(
                    { clientX: right, clientY: top },
                    type === "mouseenter" || type === "focus" ? figures : [],
                );
            });
        }
        button.addEventListener("click", (event) =>
            this.chooseThread(track, event.ctrlKey || event.metaKey || event.shiftKey),
        );
        button.addEventListener("keyup", (event) => event.key === " " && event.preventDefault());
        button.addEventListener("keydown", (event) => {
            if (event.key !== " ") return;
            event.preventDefault();
            this.chooseThread(track, true);
        });
        return button;
    }

    /** @param {number} track @param {boolean} keepsOthers */
    chooseThread(track, keepsOthers) {
        const { threads } = this.model.chosen;
        const others = threads.filter((each) => each !== track);
        if (keepsOthers)
            this.model.choose({ threads: threads.includes(track) ? others : [...others, track] });
        else this.model.choose({ threads: String(threads) === String(track) ? [] : [track] });
    }

    /** How many time steps make a bar. */
    barSpan() {
        const hottest = this.lanes[0]?.series[0];
        const span = hottest
            ? Math.ceil((SAMPLES_PER_BAR * hottest.steps.length) / sumOf(hottest.samples))
            : 1;
        return clamp(span, 1, Math.ceil(this.steps / 40));
    }

    /** What a bar stacks, from below: the states of elapsed time, or else the open function and the rest. */
    layers() {
        const { trees, event, function: open } = this.model;
        if (event.isWall)
            return { groups: nodeStates(this.model), colours: STATES.map((state) => `state-${state}`) };
        const groups = trees[0].beneath((id) => id === open).map((mark) => 1 - mark);
        return { groups, colours: ["activity-chosen", "activity"] };
    }

    draw() {
        const { model } = this;
        const width = this.area.clientWidth;
        const context = freshCanvas(
            byId("lane-canvas"),
            width,
            AXIS_HEIGHT + this.lanes.length * this.laneHeight,
        );
        this.drawAxis(context, width);
        const axis = { steps: this.steps, span: model.event.isWall ? 1 : this.barSpan() };
        const { groups, colours } = this.layers();
        const lanes = this.lanes.map((lane) => barsOf(lane, axis, groups, colours.length));
        const tops = lanes.map((layers) =>
            Math.max(...layers[0].map((_, bar) => sumOf(layers.map((bars) => bars[bar])))),
        );
        const edge = (/** @type {number} */ bar) =>
            Math.round(Math.min(1, (bar * axis.span) / this.steps) * width);
        lanes.forEach((layers, index) => {
            const { track } = this.lanes[index];
            const isTaken = track === null ? model.chosen.threads.length === 0 : model.takesTrack(track);
            const floor = AXIS_HEIGHT + (index + 1) * this.laneHeight - 1;
            const scale = (this.laneHeight - 4) / (model.event.isWall ? tops[index] : Math.max(...tops));
            const heights = new Float64Array(layers[0].length);
            context.fillStyle = themed("rule");
            context.fillRect(0, floor, width, 1);
            layers.forEach((bars, layer) => {
                const isOfState = !model.event.isWall || ["", STATES[layer]].includes(model.chosen.state);
                context.globalAlpha = isTaken && isOfState ? 1 : 0.25;
                context.fillStyle = themed(colours[layer]);
                bars.forEach((weight, bar) => {
                    const height = weight && !heights[bar] ? Math.max(1, weight * scale) : weight * scale;
                    const across = edge(bar + 1) - edge(bar);
                    heights[bar] += height;
                    context.fillRect(
                        edge(bar),
                        floor - heights[bar],
                        across > 4 && axis.span > 1 ? across - 1 : across,
                        height,
                    );
                });
            });
        });
        this.showKey();
    }

    showKey() {
        const { recording, event, chosen, function: open } = this.model;
        const key =
            open === null || event.isWall
                ? []
                : [swatch(themed("activity-chosen")), clippedName(recording.functions[open])];
        byId("timeline-key").replaceChildren(...key);
        [...byId("lane-names").querySelectorAll("button")].forEach((button, index) => {
            button.ariaPressed = String(chosen.threads.some((track) => track === this.lanes[index].track));
        });
    }

    /** @param {CanvasRenderingContext2D} context @param {number} width */
    drawAxis(context, width) {
        const { firstStepUs, stepUs } = this.model.recording;
        const lengthUs = this.steps * stepUs;
        const leastUs = (lengthUs * TICK_SPACING) / Math.max(width, TICK_SPACING);
        const decade = 10 ** Math.floor(Math.log10(leastUs));
        const tickUs = decade * ([1, 2, 5].find((factor) => factor * decade >= leastUs) ?? 10);
        context.font = "11px system-ui, sans-serif";
        for (let us = Math.ceil(firstStepUs / tickUs) * tickUs; us < firstStepUs + lengthUs; us += tickUs) {
            const x = Math.round(((us - firstStepUs) / lengthUs) * width);
            context.fillStyle = themed("rule");
            context.fillRect(x, 2, 1, AXIS_HEIGHT + this.lanes.length * this.laneHeight);
            context.fillStyle = themed("faint");
            if (x < width - 50) context.fillText(momentText(us, tickUs), x + 5, 8);
        }
    }

    /** @param {number[]} range */
    showRange(range) {
        const box = byId("range");
        box.hidden = range.length === 0;
        if (box.hidden) return;
        box.style.left = `${(100 * range[0]) / this.steps}%`;
        box.style.width = `${(100 * (range[1] - range[0])) / this.steps}%`;
    }

    /**
     * A click without a drag clears the range.
     * @param {PointerEvent} event
     * @param {boolean} isDone
     */
    drag(event, isDone) {
        if (this.anchor === null) return;
        const { left, width } = this.area.getBoundingClientRect();
        const [from, to] = [this.anchor, event.clientX]
            .map((x) => clamp(Math.floor(((x - left) / width) * this.steps), 0, this.steps - 1))
            .sort((a, b) => a - b);
        const range = Math.abs(event.clientX - this.anchor) < 3 ? [] : [from, to + 1];
        this.showRange(range);
        if (!isDone) return;
        this.anchor = null;
        this.model.choose({ range });
    }

    /** @param {KeyboardEvent} event */
    press(event) {
        const stride = Math.ceil(this.steps / 50) * ({ ArrowLeft: -1, ArrowRight: 1 }[event.key] ?? 0);
        if (event.key === "Escape") this.model.choose({ range: [] });
        if (!stride || event.altKey) return;
        event.preventDefault();
        const { range } = this.model.chosen;
        if (range.length === 0) {
            this.model.choose({ range: [0, Math.ceil(this.steps / 10)] });
        } else if (event.shiftKey) {
            this.model.choose({ range: [range[0], clamp(range[1] + stride, range[0] + 1, this.steps)] });
        } else {
            const shift = clamp(stride, -range[0], this.steps - range[1]);
            this.model.choose({ range: [range[0] + shift, range[1] + shift] });
        }
    }
}
