// What a flame graph's frames look like and say: for one recording, or for a comparison.

import { clamp } from "./dom.js";
import { Frame } from "./frames.js";
import { blend, functionColour, kindColour, themed } from "./palette.js";
import { costText, counted, NO_NUMBER, percentText } from "./wording.js";
/** @import { Model } from "./model.js" */

/** Colours frames by their kind of code. */
export class PlainStyle {
    /** @param {Model} model */
    constructor(model) {
        this.model = model;
    }

    /** @param {Frame} frame */
    colour(frame) {
        return functionColour(this.model.recording.functions[frame.function]);
    }

    /** @param {Frame} frame */
    describe(frame) {
        const { event, recording } = this.model;
        const cost = `${costText(event, frame.weight)} ${event.isWall ? "of elapsed time" : event.isTime ? "of CPU time" : event.name}`;
        const { slice, margin } = frame;
        if (margin === null) return [NO_NUMBER];
        const basis = recording.estimated
            ? "estimated"
            : recording.simulated
              ? "simulated"
              : counted(frame.samples, "sample");
        const lines = [
            `${percentText(frame.weight, slice.weight, margin)}: ${cost}${event.isWall ? "" : `, ${basis}`}`,
        ];
        if (!frame.inverted && frame.parent)
            lines.push(
                `${percentText(frame.own, slice.weight, slice.margin(slice.spreads.self.at(frame.node)))} in itself`,
            );
        return lines;
    }

    /** @returns {[label: string, colour: string][]} */
    legend() {
        const slice = this.model.slice();
        const kinds = new Set(
            slice.recording.functions.filter((_, id) => slice.functionTotal[id]).map(({ kind }) => kind),
        );
        return ["program", "library", "kernel", "jit", "script", "unknown"]
            .filter((kind) => kinds.has(kind))
            .map((kind) => [kind, kindColour(kind)]);
    }
}

/** @param {Pick<Change, "old" | "new">} costs */
function relativeChange(costs) {
    if (costs.old === null || costs.new === null) return 0;
    return costs.old === costs.new ? 0 : (costs.new - costs.old) / Math.max(costs.old, costs.new);
}

/** Colours frames by their function's verdict, so that noise stays grey. */
export class ChangeStyle {
    /** @param {Model} model @param {Comparison} comparison @param {Frame} root */
    constructor(model, comparison, root) {
        this.model = model;
        this.comparison = comparison;
        this.side = model.chosen.side;
        /** The frames with the same stacks in the other recording. @type {Map<Frame, Frame | undefined>} */
        this.twins = new Map([[root, new Frame(model.slice(1 - this.side), root.inverted, null, 0)]]);
    }

    /** @param {Frame} frame @returns {Frame | undefined} */
    twin(frame) {
        if (!this.twins.has(frame)) {
            const row = this.model.rowOf(this.side, frame.function);
            const candidates = frame.parent ? this.twin(frame.parent)?.children : undefined;
            this.twins.set(
                frame,
                candidates?.find((other) => this.model.rowOf(1 - this.side, other.function) === row),
            );
        }
        return this.twins.get(frame);
    }

    /** @param {Frame} frame @param {"own" | "weight"} measure */
    costs(frame, measure) {
        const [old, latest] = this.comparison.sides.map(({ exposures }, side) => {
            const own = side === this.side ? frame : this.twin(frame);
            if (
                own?.margin === null ||
                this.model.recordings[side].events[this.model.eventIdOn(side)].lacksNumber
            )
                return null;
            const weight = own?.[measure];
            return weight ? weight / exposures[this.model.chosen.event] : 0;
        });
        return { old, new: latest };
    }

    /** @param {Frame} frame @returns {Change | undefined} */
    change(frame) {
        return this.comparison.rows[this.model.rowOf(this.side, frame.owner)]?.[this.model.chosen.event];
    }

    /**
     * A verdict is about a function's own cost over all its callers. It shows in full where this stack's
     * part of that moved as much, and fades where it did not.
     * @param {Frame} frame
     */
    colour(frame) {
        const change = this.change(frame);
        if (!change || change.verdict === "same" || change.verdict === "unknown") return themed("same");
        const overall = relativeChange(change);
        const direction = overall > 0 ? "more" : "less";
        const strength = clamp(relativeChange(this.costs(frame, "own")) / overall, 0, 1);
        return blend("same", change.verdict === "unsure" ? "unsure" : direction, strength);
    }

    /** @param {Frame} frame */
    describe(frame) {
        const { event, recording } = this.model;
        const text = (/** @type {Pick<Change, "old" | "new">} */ costs) =>
            `${costText(event, costs.old)} → ${costText(event, costs.new)} per ${this.comparison.perSecond ? "second" : "run"}`;
        const change = this.change(frame);
        const lines = [`This frame: ${text(this.costs(frame, "weight"))}`];
        if (change && (change.old || change.new)) {
            const whose =
                frame.owner === frame.function ? "Its own cost" : recording.functions[frame.owner].name;
            lines.push(`${whose}, everywhere: ${text(change)} (${change.verdict})`);
        }
        return lines;
    }

    /** @returns {[label: string, colour: string][]} */
    legend() {
        return ["more", "less", "unsure", "same"].map((verdict) => [verdict, themed(verdict)]);
    }
}
