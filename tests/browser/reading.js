// Reads the HTML page and works its controls, as a reader would.

/** @import { Page } from "playwright-core" */

const ROW_HEIGHT = 18;

/**
 * The table's rows, each as its cells by their titles.
 * @param {Page} page
 * @returns {Promise<Record<string, string>[]>}
 */
export function table(page) {
    return page.locator("#functions").evaluate((grid) => {
        const [titles, ...rows] = [...grid.rows].map((row) => [...row.cells].map((cell) => cell.textContent));
        return rows.map((cells) => Object.fromEntries(cells.map((text, index) => [titles[index], text])));
    });
}

/** @param {Page} page @param {string} title */
export async function column(page, title) {
    return Object.fromEntries((await table(page)).map((row) => [row.Function, row[title]]));
}

/** @param {Page} page @param {number} across From 0 to 1. @param {number} depth */
export async function framePosition(page, across, depth) {
    const { width } = await page.locator("#flame-canvas").boundingBox();
    return { x: across * width, y: (depth + 0.5) * ROW_HEIGHT };
}

/** @param {Page} page @param {number} across @param {number} depth */
export async function tooltipAt(page, across, depth) {
    await page.mouse.move(0, 0);
    await page.hover("#flame-canvas", { position: await framePosition(page, across, depth) });
    return page.locator("#tooltip div").allTextContents();
}

/** @param {Page} page @param {number} across @param {number} depth */
export async function colourAt(page, across, depth) {
    return page.locator("#flame-canvas").evaluate(
        (canvas, { x, y }) => {
            const [red, green, blue] = canvas.getContext("2d").getImageData(x, y - 7, 1, 1).data;
            return `#${((red << 16) | (green << 8) | blue).toString(16)}`;
        },
        await framePosition(page, across, depth),
    );
}

/** @param {Page} page @param {string | RegExp} name */
export function press(page, name) {
    return page.getByRole("button", { name }).first().click();
}

/** @param {Page} page @param {number} across @param {number} depth */
export async function clickFrame(page, across, depth) {
    await page.click("#flame-canvas", { position: await framePosition(page, across, depth) });
}

/** @param {Page} page @param {string} name */
export function clickRow(page, name) {
    return page.getByRole("gridcell", { name, exact: true }).first().click();
}

/** @param {Page} page @param {number} from From 0 to 1. @param {number} to */
export async function dragRange(page, from, to) {
    const { x, y, width } = await page.locator("#lane-area").boundingBox();
    await page.mouse.move(x + from * width, y + 30);
    await page.mouse.down();
    await page.mouse.move(x + to * width, y + 30, { steps: 3 });
    await page.mouse.up();
}

/**
 * Whether all of an element can be seen in the scrolling box round it.
 * @param {Page} page @param {string} box @param {string} selector
 */
export async function isInSight(page, box, selector) {
    const outer = await page.locator(box).boundingBox();
    const inner = await page.locator(`${box} ${selector}`).first().boundingBox();
    return inner.y >= outer.y && inner.y + inner.height <= outer.y + outer.height + 1;
}
