// The page's address holds the reader's choices, and the page keeps the reader's place.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { clickFrame, clickRow, column, dragRange, isInSight, press, table, tooltipAt } from "./reading.js";
import { launch, open, ready, report, STORY, synthesize } from "./support.js";

const browser = await launch();
after(() => browser.close());
const story = report("html", synthesize(STORY));
const twoEvents = report(
    "html",
    synthesize(`event cpu-clock hz=1000\nevent page-faults period=1
sample 30 main;compute\nsample 10 main;fill\nuse 1\nsample 5 main;grow\nsample 45 main;fill`),
);

/** @param {import("playwright-core").Page} page */
async function view(page) {
    return {
        rows: await table(page),
        selection: await page.innerText("#selection"),
        search: await page.inputValue("#search"),
        open: await page.innerText("#code-title"),
        frame: await tooltipAt(page, 0.95, 3),
    };
}

test("a reload, or the link in another window, shows the same view", async (t) => {
    const page = await open(browser, t, story);
    const start = await view(page);
    await dragRange(page, 0.1, 0.7);
    await clickFrame(page, 0.85, 3);
    await press(page, "Total");
    await page.fill("#search", "a");
    const chosen = await view(page);
    assert.equal(chosen.frame[0], "parse");
    for (const key of Object.keys(start)) assert.notDeepEqual(chosen[key], start[key], key);

    await page.reload();
    await ready(page);
    assert.deepEqual(await view(page), chosen);
    const other = await open(browser, t, story);
    await other.evaluate((hash) => (location.hash = hash), await page.evaluate(() => location.hash));
    await other.getByText("Reset zoom").waitFor();
    assert.deepEqual(await view(other), chosen);
});

test("an address that does not fit the page shows the start", async (t) => {
    const page = await open(browser, t, story);
    const start = await view(page);
    const hash = "side=7&event=9&range=5.2&threads=99&process=1&function=4000&zoom=x&listing=8&sort=%";
    await page.evaluate((text) => history.replaceState(null, "", `#${text}`), hash);
    await page.reload();
    await ready(page);
    assert.deepEqual(await view(page), start);
});

test("after leaving and coming back, the event's menu and the figures agree", async (t) => {
    const page = await open(browser, t, twoEvents);
    await page.selectOption("#event", "page-faults");
    // This keeps the page out of the back-forward cache, so that it is loaded anew with its old controls.
    await page.evaluate(() => addEventListener("unload", () => {}));
    await page.goto("about:blank");
    await page.evaluate(() => void setTimeout(() => history.back()));
    await ready(page);
    assert.equal(
        await page.locator("#event").evaluate((menu) => menu.selectedOptions[0].text),
        "page-faults",
    );
    assert.equal((await column(page, "Self")).fill, "90.00%");
});

test("switching the event leaves no figure of the old one", async (t) => {
    const page = await open(browser, t, twoEvents);
    await clickRow(page, "compute");
    await page.selectOption("#event", "page-faults");
    assert.equal(await page.innerText("#code-title"), "fill");
    assert.match((await tooltipAt(page, 0.5, 2)).join(), /^fill,90.00%: 45 page-faults/);
});

test("zooming leaves the frame under the pointer, and resetting keeps the place", async (t) => {
    const trunk = Array.from({ length: 60 }, (_, depth) => `f${depth}`);
    const script = `sample 9 ${trunk.join(";")}\nsample 6 ${trunk.slice(0, 45).join(";")};side`;
    const page = await open(browser, t, report("html", synthesize(script)));
    await page.locator("#flame").evaluate((flame) => flame.scrollTo(0, 36 * 18));
    assert.equal((await tooltipAt(page, 0.9, 10))[0], "side");
    await clickFrame(page, 0.9, 10);
    assert.equal((await tooltipAt(page, 0.1, 10))[0], "side");
    await press(page, "Reset zoom");
    assert.equal((await tooltipAt(page, 0.1, 10))[0], "f45");
    assert.equal((await tooltipAt(page, 0.9, 10))[0], "side");
});

test("the table scrolls to the chosen row, also past the first 200 and after a sort", async (t) => {
    const lines = Array.from({ length: 500 }, (_, id) => `sample 1 main;f${id}\nsample 1 main;wide;g`);
    const page = await open(browser, t, report("html", synthesize(lines.join("\n"))));
    const chosenRow = "tr[aria-selected=true]";
    await clickFrame(page, 0.25, 2);
    assert.match(await page.innerText(chosenRow), /wide/);
    assert.ok(await isInSight(page, "#list", chosenRow));
    for (const title of [/^Function\b/, "Total"]) {
        await press(page, title);
        assert.match(await page.innerText(chosenRow), /wide/);
        assert.ok(await isInSight(page, "#list", chosenRow));
    }
});
