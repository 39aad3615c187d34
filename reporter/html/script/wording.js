// Numbers and names as people read them.

export const NO_NUMBER = "no\u00a0number";

const GROUPED = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const THREE_DIGITS = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });
/** @type {[number, string][]} */
const TIME_UNITS = [
    [3.6e12, "h"],
    [6e10, "min"],
    [1e9, "s"],
    [1e6, "ms"],
    [1e3, "µs"],
];

/** @param {number} count */
export function countText(count) {
    return GROUPED.format(count);
}

/** @param {number} count @param {string} noun */
export function counted(count, noun) {
    return `${countText(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} ns */
export function timeText(ns) {
    const [size, unit] = TIME_UNITS.find(([least]) => ns >= least) ?? [1, "ns"];
    return ns ? `${THREE_DIGITS.format(ns / size)} ${unit}` : "0";
}

/**
 * A point in time, with the decimals that tell it from one a step away.
 * @param {number} us
 * @param {number} stepUs
 */
export function momentText(us, stepUs) {
    return `${(us / 1e6).toFixed(Math.max(0, Math.ceil(6 - Math.log10(stepUs) - 1e-9)))} s`;
}

/** @param {RecordedEvent} event @param {number | null} weight */
export function costText(event, weight) {
    if (weight === null) return NO_NUMBER;
    return event.isTime ? timeText(weight) : countText(weight);
}

/**
 * What is there never reads as nothing.
 * @param {number} part
 * @param {number} whole
 * @param {Margin} [margin]
 */
export function percentText(part, whole, margin) {
    if (margin === null) return NO_NUMBER;
    const percent = whole ? (100 * part) / whole : 0;
    const text = percent > 0 && percent < 0.005 ? "<0.01%" : `${percent.toFixed(2)}%`;
    return margin === undefined || !part ? text : `${text}\u00a0±${margin.toFixed(margin < 0.995 ? 2 : 1)}`;
}

/** @param {string} path */
export function baseName(path) {
    return path.slice(path.lastIndexOf("/") + 1);
}

/**
 * A long name loses its middle, since both ends tell it from others.
 * @param {string} name
 * @param {number} room
 */
export function fittedName(name, room) {
    const tail = Math.floor(room * 0.6);
    return name.length <= room ? name : `${name.slice(0, room - 1 - tail)}…${name.slice(-tail)}`;
}

/** The interval of a change, or nothing where it is not known. @param {Change} change */
export function intervalText({ low, high }) {
    if (low === null || high === null || low === high) return "";
    return [low, high].map((ratio) => growthText({ old: 1, new: ratio })).join(" to ");
}

/** @param {Pick<Change, "old" | "new">} change */
export function growthText(change) {
    if (change.old === null || change.new === null) return "";
    if (change.old === change.new) return "0%";
    if (!change.old) return "";
    return `${change.new > change.old ? "+" : "−"}${Math.abs(100 * (change.new / change.old - 1)).toFixed(1)}%`;
}
