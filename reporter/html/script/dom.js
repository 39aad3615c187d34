// Makes and finds elements. Strings only ever become text nodes.

/** @param {string} id */
export function byId(id) {
    return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {string} className @param {...(Node | string)} children
 */
export function element(tag, className, ...children) {
    const made = document.createElement(tag);
    if (className) made.className = className;
    made.append(...children);
    return made;
}

/** The ends of names up to this length are always shown. */
const NAME_TAIL = 22;

/**
 * A function's name that loses its middle where there is too little room.
 * @param {RecordedFunction} known
 */
export function clippedName({ name, fullName }) {
    const parts = name.length > NAME_TAIL + 4 ? [name.slice(0, -NAME_TAIL), name.slice(-NAME_TAIL)] : [name];
    const made = element("span", "ends", ...parts.map((part) => element("span", "", part)));
    made.title = fullName ?? name;
    return made;
}

/** @param {string} colour */
export function swatch(colour) {
    const made = element("span", "swatch");
    made.style.background = colour;
    return made;
}

/**
 * Wires up a group of buttons of which one is pressed, and returns the function that shows which.
 * @param {string} id @param {(value: number) => void} choose
 */
export function makeSwitch(id, choose) {
    const buttons = [...byId(id).querySelectorAll("button")];
    for (const button of buttons) button.addEventListener("click", () => choose(Number(button.value)));
    return (/** @type {number} */ value) => {
        for (const button of buttons) button.ariaPressed = String(Number(button.value) === value);
    };
}

/**
 * Makes a group's buttons one stop for the Tab key, among which the arrows move.
 * @param {HTMLElement} group
 */
export function makeToolbar(group) {
    const buttons = [...group.querySelectorAll("button")];
    buttons.forEach((button, index) => {
        button.tabIndex = index ? -1 : 0;
        button.addEventListener("focus", () =>
            buttons.forEach((each) => (each.tabIndex = each === button ? 0 : -1)),
        );
        button.addEventListener("keydown", (event) => {
            const stride = { ArrowUp: -1, ArrowLeft: -1, ArrowDown: 1, ArrowRight: 1 }[event.key];
            if (!stride || event.altKey) return;
            event.preventDefault();
            buttons[index + stride]?.focus();
        });
    });
}

/**
 * Clears a canvas and sizes it to the screen's own pixels, for drawing in CSS pixels.
 * @param {HTMLElement} canvas @param {number} width @param {number} height
 */
export function freshCanvas(canvas, width, height) {
    const surface = /** @type {HTMLCanvasElement} */ (canvas);
    surface.width = Math.round(width * devicePixelRatio);
    surface.height = Math.round(height * devicePixelRatio);
    surface.style.height = `${height}px`;
    const context = /** @type {CanvasRenderingContext2D} */ (surface.getContext("2d"));
    context.scale(devicePixelRatio, devicePixelRatio);
    context.textBaseline = "middle";
    return context;
}

/**
 * Shows lines beside the pointer, or beside what has the keyboard; none hides them.
 * @param {{ clientX: number, clientY: number }} event
 * @param {string[]} lines
 */
export function showTooltip(event, lines) {
    const tooltip = byId("tooltip");
    tooltip.hidden = lines.length === 0;
    tooltip.replaceChildren(...lines.map((line) => element("div", "", line)));
    tooltip.style.left = "0";
    const { width, height } = tooltip.getBoundingClientRect();
    const below = event.clientY + 18;
    tooltip.style.left = `${Math.max(0, Math.min(event.clientX + 12, innerWidth - width - 20))}px`;
    tooltip.style.top = `${below + height > innerHeight ? event.clientY - height - 10 : below}px`;
}

/** @param {number} value @param {number} least @param {number} most */
export function clamp(value, least, most) {
    return Math.max(least, Math.min(most, value));
}
