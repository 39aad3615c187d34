// The style sheet's colours, for drawing on a canvas.

/** @type {Map<string, string>} */
const styleValues = new Map();

/**
 * The value of a custom property in the present theme.
 * @param {string} name
 */
export function themed(name) {
    const key = `${document.documentElement.dataset.theme} ${name}`;
    const value =
        styleValues.get(key) ??
        getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
    styleValues.set(key, value);
    return value;
}

/**
 * A colour part of the way between two of the theme's.
 * @param {string} from
 * @param {string} to
 * @param {number} part
 */
export function blend(from, to, part) {
    const [start, end] = [from, to].map((name) => parseInt(themed(name).slice(1), 16));
    const channels = [16, 8, 0].map(
        (shift) => ((start >> shift) & 255) * (1 - part) + ((end >> shift) & 255) * part,
    );
    return `rgb(${channels.map(Math.round).join(" ")})`;
}

/** @param {string} kind */
export function kindColour(kind, shade = 0.5) {
    return blend(`${kind}-a`, `${kind}-b`, shade);
}

/**
 * The kind gives the hue and the name the shade, so a function looks the same everywhere.
 * @param {RecordedFunction} known
 */
export function functionColour({ name, kind, state }) {
    if (state) return themed(`state-${state}`);
    let hash = 0;
    for (let at = 0; at < name.length; at++) hash = Math.imul(hash ^ name.charCodeAt(at), 0x9e3779b1);
    return kindColour(kind, (hash >>> 24) / 255);
}
